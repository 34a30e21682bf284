"""`--workers` and `--ray`, for the commands that run batches."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

from typer.core import TyperCommand

from keeneye.cli.console import progress, remark
from keeneye.cli.options import option

if TYPE_CHECKING:
    from keeneye.batch.runner import BatchRunner

_ADDRESS = re.compile(r"auto|local|\w+://.*|[^/\\]+:\d+")

WorkersOption = Annotated[
    int | None,
    option(
        "N",
        "How many jobs run at once, from 1. Default: one for each core. Without --ray, 1 runs them "
        "in this process, where a debugger works.",
    ),
]
RayOption = Annotated[
    str | None,
    option(
        "[ADDRESS]",
        "Run on the Ray cluster at HOST:PORT or ray://HOST:PORT, on the running one (`auto`), or "
        "on a new one (`local`). With no address: RAY_ADDRESS, or else `local`.",
    ),
]


class BatchCommand(TyperCommand):
    """Typer has no option whose value is optional, so a bare `--ray` is given an empty one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, self._with_address(args))

    def _with_address(self, words: list[str]) -> list[str]:
        """The word after `--ray` is its value, unless it is an option or the only argument."""
        options = [each for each in self.params if each.param_type_name == "option"]
        valued = {name for o in options if not getattr(o, "is_flag", False) for name in o.opts}
        rays, arguments, at = [], [], 0
        while at < len(words) and words[at] != "--":
            if words[at] == "--ray":
                rays.append(at)
            elif words[at] in valued:
                at += 1
            elif not words[at].startswith("-"):
                arguments.append(at)
            at += 1
        several = len(arguments) + len(words[at + 1 :]) > 1
        words = list(words)
        for at in rays:
            if at + 1 not in arguments or not (several or _ADDRESS.fullmatch(words[at + 1])):
                words[at] = "--ray="
        return words


@contextmanager
def opened(workers: int | None, ray: str | None) -> Iterator["BatchRunner"]:
    """The runner that the options ask for. A terminal shows each batch's progress, on stderr.

    Whatever a mind or Ray prints inside the block goes to stderr too, so print results after it.
    """
    from keeneye.batch.local_executor import MAX_WORKERS, local_executor
    from keeneye.batch.runner import BatchRunner
    from keeneye.core import checks

    if workers is not None:
        checks.whole("--workers", workers, 1, MAX_WORKERS)
    with redirect_stdout(sys.stderr), ExitStack() as stack:
        if ray is None:
            executor = local_executor(workers)
        else:
            from keeneye.adapters.ray import ray_executor

            executor = stack.enter_context(ray_executor(ray or None, workers))
        yield stack.enter_context(BatchRunner(executor, _display))


@contextmanager
def _display(doing: str, total: int, unit: str, resumed: int) -> Iterator[Callable[[int], None]]:
    if resumed:
        remark(f"Resuming: {resumed:,} of {total:,} {unit} were done before.")
    done = resumed
    try:
        with progress(doing, total, unit, start=resumed) as show:

            def advance(count: int) -> None:
                nonlocal done
                done = count
                show(count)

            yield advance
    except KeyboardInterrupt:
        remark(f"Stopped after {done:,} of {total:,} {unit}. The same command does the rest.")
        raise
