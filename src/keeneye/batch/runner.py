"""Gives the unfinished jobs of a batch to an executor, and gathers the results in order."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

from keeneye.batch.executor import Executor
from keeneye.batch.fingerprint import code_stamp, fingerprint
from keeneye.batch.journal import Journal
from keeneye.batch.local_executor import local_executor
from keeneye.batch.serialize import decode_result, pack
from keeneye.core.errors import KeeneyeError, KeeneyeWarning

SharedT = TypeVar("SharedT")
JobT = TypeVar("JobT")

# Called with what is being done, the jobs in all, their unit, and how many were done earlier.
# Inside the block, it is told how many are done.
ProgressDisplay: TypeAlias = Callable[
    [str, int, str, int], AbstractContextManager[Callable[[int], None]]
]


class BatchResult(NamedTuple):
    """The results of a batch, and its failures."""

    results: list[Any]  # one for each job, in order; None for one that failed
    failures: dict[int, str]  # one line for each job that raised, by its index, in order
    resumed: int  # how many results came from the journal

    def whole(self) -> list[Any]:
        """The results, for a caller who needs all. Raises the first failure, if there is one."""
        for error in self.failures.values():
            raise KeeneyeError(error)
        return self.results


@contextmanager
def _no_progress(*_: object) -> Iterator[Callable[[int], None]]:
    yield lambda _: None


class BatchRunner:
    """Runs batches on an `executor`, which is by default a process for each local core.

    Write the output inside the `with` block. If the block ends well, the journals of the batches
    in which no job failed are removed, so that only unfinished work is ever resumed. One that also
    holds results of other jobs is kept for the batch that they belong to.
    """

    def __init__(
        self, executor: Executor | None = None, display: ProgressDisplay = _no_progress
    ) -> None:
        self._executor, self._display = executor or local_executor(None), display
        self._finished_journals: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        for journal in () if kind else self._finished_journals:
            with suppress(OSError):
                journal.unlink()

    def run(
        self,
        work: Callable[[SharedT, JobT], Any],
        shared: SharedT,
        jobs: Sequence[JobT],
        *,
        journal: Path | None = None,
        doing: str = "Working",
        unit: str = "jobs",
        on_done: Callable[[int], object] = lambda _: None,
    ) -> BatchResult:
        """Calls `work(shared, job)` for each job whose result is not in the journal already.

        work: a function at the top level of a module. It should render with `threads=1`.
        shared: anything that pickles. Its hierarchies are built here. Each worker gets one copy
            for all its jobs. So a result must not depend on what an earlier job left in it.
        jobs: each must pickle, and should take 0.05 s or more. Equal jobs give equal results.
        journal: a file, one for each batch. It is used only if `work`, `shared`, keeneye's
            own source and the files that jobs read are all as they were, and then only for jobs
            that are equal.
        on_done: is told how many jobs are done, at the start and after each.

        A result is made of None, bools, numbers, strings, bytes, NumPy arrays, lists, and dicts.
        Tuples come back as lists. A job that raises, or kills three workers, is a failure and
        harms no other. Ctrl-C stops the workers, keeps the journal, and is raised as usual.
        """
        # Packing decodes textures, which changes their hash. So it comes first, needed or not.
        payload, packed = pack((work, shared)), [pack(job) for job in jobs]
        stamp, keys = b"", []
        if journal is not None:
            stamp = fingerprint((code_stamp(), work, shared))
            keys = [fingerprint(job) for job in jobs]
        with closing(Journal(journal, stamp)) as log:
            found: list[bytes | None]
            found = [log.earlier.get(key) for key in keys] if keys else [None] * len(jobs)
            waiting = [index for index, each in enumerate(found) if each is None]
            resumed, failures, warned = len(jobs) - len(waiting), {}, set()
            on_done(resumed)
            if waiting:
                orders = [(index, packed[index]) for index in waiting]
                with (
                    self._display(doing, len(jobs), unit, resumed) as advance,
                    closing(self._executor.run(payload, orders)) as outcomes,
                ):
                    for done, (index, outcome) in enumerate(outcomes, resumed + 1):
                        log.rely_on(outcome.files)
                        if outcome.result is None:
                            failures[index] = outcome.error
                        elif keys:
                            log.add(keys[index], outcome.result)
                        found[index] = outcome.result
                        for text in outcome.warnings:
                            if text not in warned:
                                warned.add(text)
                                warnings.warn(text, KeeneyeWarning, stacklevel=2)
                        advance(done)
                        on_done(done)
        if journal is not None and not failures and log.earlier.keys() <= set(keys):
            self._finished_journals.append(journal)
        results = [None if each is None else decode_result(each) for each in found]
        return BatchResult(results, dict(sorted(failures.items())), resumed)
