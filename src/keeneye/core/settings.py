"""Attributes that users set. Each value is checked, and an unknown attribute is refused."""

import functools
from collections.abc import Callable
from dataclasses import FrozenInstanceError
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from keeneye.core.cached_property import lazy
from keeneye.core.errors import InputError, is_slip, suggest

ValueT = TypeVar("ValueT")


class SettingError(InputError, AttributeError):
    """An assignment to something that is not a setting."""


class FrozenError(SettingError, FrozenInstanceError):
    """An assignment to an immutable object."""


def immutable(kind: type[ValueT]) -> type[ValueT]:
    """Makes a frozen dataclass refuse an assignment with a `FrozenError`."""
    assign: Any = kind.__setattr__

    def refuse(self: Any, name: str, value: Any) -> None:
        try:
            assign(self, name, value)  # A subclass may keep attributes of its own.
        except FrozenInstanceError:
            raise FrozenError(
                f"{type(self).__name__} is immutable, so {name!r} cannot be set; "
                "dataclasses.replace gives a changed copy"
            ) from None

    kind.__setattr__ = refuse  # type: ignore[method-assign]
    return kind


def unchecked(kind: type[ValueT], /, **fields: Any) -> ValueT:
    """A frozen dataclass, made several times as fast. Every field must be given, valid, and of its
    stored type."""
    made = object.__new__(kind)
    object.__setattr__(made, "__dict__", fields)
    return made


class Setting(Generic[ValueT]):
    """An attribute that is passed through `check(name, value, *limits)` whenever it is set.

    The value is kept under the same name with a leading underscore.
    """

    def __init__(self, check: Callable[..., ValueT], *limits: Any, doc: str) -> None:
        self._check, self._limits = check, limits
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._kept = name, f"_{name}"

    def __get__(self, instance: object, owner: type | None = None) -> ValueT:
        return self if instance is None else self._read(instance)  # type: ignore[return-value]

    def _read(self, instance: Any) -> Any:
        return getattr(instance, self._kept)

    def __set__(self, instance: object, value: Any) -> None:
        object.__setattr__(instance, self._kept, self._check(self._name, value, *self._limits))


class Strict:
    """Refuses a public attribute that the class does not declare, since nothing would read it.

    A user's subclass may have attributes of its own, so there only a misspelt setting is refused.
    """

    __slots__ = ()

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            if name[0] != "_":
                member = getattr(type(self), name, self)
                if member is self:
                    _refuse_unknown(type(self), name)
                elif type(member) in (property, lazy) and not _is_settable(member):
                    raise SettingError(f"{type(self).__name__}.{name} is read-only")
            object.__setattr__(self, name, value)


@functools.lru_cache(maxsize=256)
def _refuse_unknown(kind: type, name: str) -> None:
    ours = [base for base in kind.__mro__ if base.__module__.startswith("keeneye.")]
    declared = [each for base in ours for each in vars(base).get("__annotations__", ())]
    if name in declared:
        return
    declared += [key for base in ours for key, each in vars(base).items() if _is_settable(each)]
    settings = sorted({each for each in declared if each[0] != "_"})
    if ours[0] is not kind:
        settings = [each for each in settings if is_slip(name, each) and not name.startswith(each)]
        if not settings:
            return
    raise SettingError(f"{kind.__name__} has no setting {name!r}; {suggest(name, settings)}")


def _is_settable(member: object) -> bool:
    return member.fset is not None if isinstance(member, property) else isinstance(member, Setting)
