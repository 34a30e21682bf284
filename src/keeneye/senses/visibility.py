"""`visibility`: how much a target stands out, by rendering the view with and without it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from keeneye.animation.rig import Rig
from keeneye.core.arrays import Doubles, Floats, read_only
from keeneye.core.cached_property import lazy
from keeneye.core.errors import InputError
from keeneye.core.settings import Strict, immutable
from keeneye.core.thread_pool import thread_count
from keeneye.percepts.eye import Eye, Eyes, rows_of
from keeneye.percepts.keenness import Keenness
from keeneye.percepts.kinds import listed
from keeneye.render.difference.stimulus import counted_share
from keeneye.scene.entity import Entity
from keeneye.scene.snapshot import snapshot_of
from keeneye.scene.world import World, member_id
from keeneye.senses.backend import Backend, Device, backend_of
from keeneye.senses.diff_stages import Comparison, Pairing, Subject
from keeneye.senses.eye_owner import with_owners
from keeneye.senses.see import checked_eyes, checked_worlds
from keeneye.senses.view import View

# These are used by the rest of keeneye, but are not public.
__internal__ = ("Visibility._comparison", "Visibility._job", "Visibility._subject")

ORDINARY = Keenness()


@immutable
@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """The terms of a stimulus, which is `body + shadow + motion`, all in square degrees.

    Attributes:
        area: The area of the target that differs from its background, in square degrees.
        contrast: How far beyond the threshold it differs, 0 to 1. It is less for a target that is
            large but faint, or that mostly blends in.
        weight: The mean weight of the parts that show.
        falloff: The share that angle and distance leave, 0 to 1.
        body: `area * contrast * weight * falloff`.
        shadow: The stimulus of its shadow.
        motion: The stimulus of its motion, after `Keenness.motion_gain` and `motion_share`.
        motion_share: Its share of all the motion within about 20 degrees of it, 0 to 1.
    """

    area: float
    contrast: float
    weight: float
    falloff: float
    body: float
    shadow: float
    motion: float
    motion_share: float


class Visibility(Strict):
    """How one target looks to one eye. `visibility` makes it. Like a view, it is a snapshot."""

    def __init__(self, comparison: Comparison, job: int, eye: Eye, backend: Backend) -> None:
        self._comparison, self._job, self._eye, self._backend = comparison, job, eye, backend
        self._subject = comparison.subjects[comparison.watched[job]]
        self._tally = comparison.tallies[job]

    @property
    def eye(self) -> Eye:
        """The eye that judged it."""
        return self._eye

    @property
    def covered(self) -> int:
        """The pixels in which the target is front-most, whether or not it stands out."""
        return int(self._tally["covered"])

    @property
    def pixels(self) -> int:
        """The pixels whose colour the target changes by more than `Keenness.threshold`."""
        return int(self._tally["pixels"])

    @property
    def shadow(self) -> int:
        """Those of `pixels` that show its shadow and not itself."""
        return int(self._tally["shadow"]["samples"])

    @property
    def parts(self) -> dict[str, int]:
        """Those of `pixels` that show each of its body parts. Empty for a plain mesh."""
        model = self._subject.identity.model
        names = model.parts if isinstance(model, Rig) else ()
        return dict(zip(names, self._comparison.parts[self._job].tolist(), strict=False))

    @property
    def fraction(self) -> float:
        """`pixels` as a share of the view."""
        return self.pixels / (self._eye.size[0] * self._eye.size[1])

    @property
    def mean(self) -> float:
        """The mean of `difference`, over the whole view and its three channels."""
        return float(self._tally["change"]) / (3 * self._eye.size[0] * self._eye.size[1])

    @property
    def stimulus(self) -> float:
        """How strongly it draws the eye, in square degrees at full contrast. See `breakdown`."""
        stimuli = self._comparison.stimuli
        return float(stimuli.of_body[self._job] + stimuli.of_shadow[self._job])

    @property
    def recognized(self) -> bool:
        """Whether it stands out enough for `perceive` to make a sighting of it, and not a cue."""
        return bool(self._comparison.stimuli.recognized[self._job])

    @property
    def breakdown(self) -> Breakdown:
        """The terms and factors of `stimulus`."""
        stimuli, job = self._comparison.stimuli, self._job
        body, counted = stimuli.body[job], float(stimuli.counted(stimuli.body)[job])
        share = counted_share(stimuli.body, stimuli.threshold)[job]
        moving = stimuli.counted(stimuli.moving_body) + stimuli.counted(stimuli.moving_shadow)
        return Breakdown(
            area=float(body["area"]),
            contrast=_ratio(body["contrast"] * share, body["area"], 0.0),
            weight=_ratio(body["weighted"], body["contrast"], 1.0),
            falloff=_ratio(body["stimulus"], body["weighted"], 1.0),
            body=counted,
            shadow=float(stimuli.counted(stimuli.shadow)[job]),
            motion=float(stimuli.motion_factor[job] * moving[job]),
            motion_share=float(stimuli.motion_share[job]),
        )

    @lazy
    def with_target(self) -> View:
        """The whole view, rendered when first read."""
        return self._view_of([])

    @lazy
    def without_target(self) -> View:
        """The whole view with neither the target nor its shadow."""
        return self._view_of([self._subject.row])

    @lazy
    def difference(self) -> Floats:
        """float32 (h, w, 3): the absolute difference of those two views' sRGB colours."""
        difference: Floats = np.abs(self.with_target.color - self.without_target.color)
        return read_only(difference)

    def _view_of(self, also_without: list[int]) -> View:
        rows = np.array([*self._comparison.left_out_of(self._job), *also_without], np.intp)
        frame = self._subject.frame.without(rows)
        snapshot = self._subject.snapshot._replace(frame=frame)
        return self._backend.see([self._eye], [snapshot], 1)[0]

    def __repr__(self) -> str:
        return f"<Visibility: {self.pixels} pixels differ, {self.covered} covered>"


class Visibilities(Strict):
    """A batch from `visibility`. Index it like an array of its `shape` to get a `Visibility`."""

    def __init__(
        self,
        comparison: Comparison,
        jobs: NDArray[np.intp],
        eyes: Sequence[Eye] | Eyes,
        backend: Backend,
    ) -> None:
        self._comparison, self._jobs, self._eyes, self._backend = comparison, jobs, eyes, backend

    @property
    def shape(self) -> tuple[int, ...]:
        """(eyes, targets), less the axis of whichever was not given as a list; or (pairs,)."""
        return self._jobs.shape

    def __len__(self) -> int:
        return len(self._jobs)

    def __getitem__(self, index: Any) -> Any:
        jobs = self._jobs[index]
        if jobs.ndim:
            return Visibilities(self._comparison, jobs, self._eyes, self._backend)
        eye = self._eyes[int(self._comparison.watchers[jobs])]
        return Visibility(self._comparison, int(jobs), eye, self._backend)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    @property
    def covered(self) -> NDArray[np.int64]:
        """The `Visibility.covered` of each, as an array."""
        return self._comparison.tallies["covered"][self._jobs]

    @property
    def pixels(self) -> NDArray[np.int64]:
        """The `Visibility.pixels` of each, as an array."""
        return self._comparison.tallies["pixels"][self._jobs]

    @property
    def shadow(self) -> NDArray[np.int64]:
        """The `Visibility.shadow` of each, as an array."""
        return self._comparison.tallies["shadow"]["samples"][self._jobs]

    @property
    def fraction(self) -> Doubles:
        """The `Visibility.fraction` of each, as an array."""
        return self.pixels / self._view_sizes()

    @property
    def mean(self) -> Doubles:
        """The `Visibility.mean` of each, as an array."""
        change: Doubles = self._comparison.tallies["change"][self._jobs]
        return change / (3 * self._view_sizes())

    @property
    def stimulus(self) -> Doubles:
        """The `Visibility.stimulus` of each, as an array."""
        stimuli = self._comparison.stimuli
        return (stimuli.of_body + stimuli.of_shadow)[self._jobs]

    @property
    def recognized(self) -> NDArray[np.bool_]:
        """The `Visibility.recognized` of each, as an array."""
        return self._comparison.stimuli.recognized[self._jobs]

    def _view_sizes(self) -> NDArray[np.int64]:
        eyes = rows_of(self._eyes).take(self._comparison.watchers[self._jobs])
        sizes: NDArray[np.int64] = eyes["width"].astype(np.int64) * eyes["height"]
        return sizes

    def __repr__(self) -> str:
        return f"<Visibilities of shape {self.shape}>"


@overload
def visibility(  # type: ignore[overload-overlap]
    world: World,
    eye: Eye,
    target: Entity,
    *,
    keenness: Keenness | None = None,
    threshold: float | None = None,
    among: Iterable[Entity] | None = None,
    threads: int | None = None,
    device: Device = "cpu",
) -> Visibility: ...
@overload
def visibility(
    world: World,
    eye: Eye | Iterable[Eye] | Eyes,
    target: Entity | Iterable[Entity],
    *,
    keenness: Keenness | Iterable[Keenness] | None = None,
    threshold: float | None = None,
    among: Iterable[Entity] | None = None,
    paired: bool = False,
    in_turn: bool = False,
    threads: int | None = None,
    device: Device = "cpu",
) -> Visibilities: ...
def visibility(
    world: World,
    eye: Eye | Iterable[Eye] | Eyes,
    target: Entity | Iterable[Entity],
    *,
    keenness: Keenness | Iterable[Keenness] | None = None,
    threshold: float | None = None,
    among: Iterable[Entity] | None = None,
    paired: bool = False,
    in_turn: bool = False,
    threads: int | None = None,
    device: Device = "cpu",
) -> Visibility | Visibilities:
    """Compares the lit view with and without `target`, everything else left in place.

    Args:
        world: The world that holds the targets.
        eye: One eye, several, or an `Eyes`.
        target: One entity or several. An eye's owner scores 0 for that eye.
        keenness: That of all the watchers, or one for each eye.
        threshold: Replaces `keenness.threshold`, 0 to 2.
        among: The targets that were given to `perceive`, so that this judges as it did.
        paired: Judges only the first target by the first eye, the second by the second, and so on.
        in_turn: Starts with none of the targets, and judges each as it is added to the scene.
        threads: As for `see`.
        device: As for `see`.

    Returns:
        A `Visibility` for one eye and one target. Otherwise a `Visibilities`, with an axis for each
        of `eye` and `target` that was a list, or with one axis if `paired`.
    """
    eyes = checked_eyes(eye)
    thread_count(threads, 1, 0)  # checks it
    checked_worlds([world], eyes)
    backend = backend_of(device)
    targets, others = listed(target), listed(() if among is None else among)
    with world._table.lock:  # so that all are of one snapshot
        subjects, group = subjects_of(world, targets), subjects_of(world, others)
        snapshot = snapshot_of(world)
    if in_turn and len({each.row for each in subjects}) < len(subjects):
        raise InputError("in_turn cannot add the same target twice")
    eyes = with_owners(snapshot, eyes)
    settings = checked_keenness(keenness, len(eyes))
    if threshold is not None:
        settings = [replace(each, threshold=threshold) for each in settings]
    if paired:
        if len(eyes) != len(subjects):
            raise InputError(
                f"paired needs as many eyes as targets, not {len(eyes)} and {len(subjects)}"
            )
        shape = [len(eyes)]
    else:
        shape = [len(eyes)] * (not isinstance(eye, Eye))
        shape += [len(subjects)] * (not isinstance(target, Entity))
    pairing = Pairing(None if among is None else group, bool(paired), bool(in_turn))
    comparison = Comparison(
        snapshot, rows_of(eyes), settings, subjects, pairing, threads, backend.measure
    )
    if not shape:
        return Visibility(comparison, 0, eyes[0], backend)
    return Visibilities(
        comparison, np.arange(len(comparison.watchers)).reshape(shape), eyes, backend
    )


def subjects_of(world: World, targets: Iterable[Entity]) -> list[Subject]:
    """The targets in a snapshot of their world."""
    with world._table.lock:
        ids = np.array([member_id(world, target) for target in targets], np.int32)
        if not len(ids):
            return []
        snapshot = snapshot_of(world)
    return [Subject(snapshot, row) for row in snapshot.rows_of(ids).tolist()]


def checked_keenness(keenness: Keenness | Iterable[Keenness] | None, eyes: int) -> list[Keenness]:
    """One keenness for all of this many eyes, or one for each."""
    if keenness is None:
        return [ORDINARY]
    settings = listed(keenness)
    if not all(isinstance(each, Keenness) for each in settings):
        raise InputError(f"keenness must be a keeneye.Keenness, or one for each eye: {keenness!r}")
    if len(settings) not in (1, eyes):
        raise InputError(f"there are {len(settings)} of keenness for {eyes} eyes")
    return settings or [ORDINARY]


def _ratio(part: float, whole: float, otherwise: float) -> float:
    return float(part / whole) if whole > 0 else otherwise
