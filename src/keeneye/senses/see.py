"""`see`: renders a batch of views. The checks of eyes and worlds are shared by all the senses."""

from collections.abc import Iterable, Sequence

from keeneye.core.errors import InputError
from keeneye.percepts.eye import Eye, Eyes, id_of, owners_of
from keeneye.percepts.kinds import listed
from keeneye.scene.entity import Entity
from keeneye.scene.snapshot import snapshot_of
from keeneye.scene.world import World, member_id
from keeneye.senses.backend import Device, backend_of
from keeneye.senses.view import Views

_COLLECTIONS = (list, tuple, Iterable)  # The last is slow to test for.


def see(
    world: World | Iterable[World],
    eyes: Eye | Iterable[Eye] | Eyes,
    *,
    threads: int | None = None,
    device: Device = "cpu",
) -> Views:
    """Renders what each eye sees, in one batch. A single eye gives a batch of one.

    Args:
        world: One world for all the eyes, or one for each.
        eyes: One eye, several, or an `Eyes`.
        threads: How many threads share the views, >= 1. By default it is as many cores as the batch
            can keep busy. The result is the same for any number.
        device: "cpu", or "gpu", which needs the extra `gpu` and has no use for `threads`.

    Raises:
        DeviceError: There is no GPU, the scene is too large for it, or it was lost.
    """
    batch = checked_eyes(eyes)
    worlds = checked_worlds(world, batch)
    return backend_of(device).see(batch, [snapshot_of(each) for each in worlds], threads)


def checked_eyes(eyes: Eye | Iterable[Eye] | Eyes) -> Sequence[Eye] | Eyes:
    """`eyes` as a batch that the caller can no longer change."""
    if isinstance(eyes, Eyes):
        return eyes
    batch = tuple(eyes) if isinstance(eyes, _COLLECTIONS) else (eyes,)
    for eye in batch:
        if not isinstance(eye, Eye):
            raise InputError(f"eyes must be keeneye.Eye objects, not {type(eye).__name__}")
    return batch


def checked_worlds(world: World | Iterable[World], eyes: Sequence[Eye] | Eyes) -> Sequence[World]:
    """One world, or one for each eye, each holding the owners of its eyes."""
    worlds = [world] if isinstance(world, World) else listed(world)
    for each in worlds:
        if not isinstance(each, World):
            raise InputError(f"expected a keeneye.World, not {type(each).__name__}")
    if len(worlds) not in (1, len(eyes)):
        raise InputError(f"there are {len(worlds)} worlds for {len(eyes)} eyes")
    for index, owner in enumerate(owners_of(eyes)):
        if owner:
            home = worlds[index % len(worlds)]
            try:
                if isinstance(owner, Entity):
                    member_id(home, owner)
                else:
                    home.entity(id_of(owner))
            except InputError as error:
                raise InputError(f"the owner of eye {index}: {error}") from None
    return worlds
