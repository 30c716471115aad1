"""How a message's fields are declared, and messages as the dicts that PDUs hold."""

import math
from dataclasses import dataclass, fields
from functools import cache
from inspect import get_annotations
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

Fields = dict[str, Any]
M = TypeVar("M", bound="Message")


class Spec(NamedTuple):
    """What `Annotated[type, Spec(...)]` says of a field. A unit is part of the field's name."""

    meaning: str
    stored: str = ""
    """The NumPy type of a frame's field across ZMQ and in datasets; "" keeps it out of both."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    """Of a stored number. A ZMQ message that breaks them is refused."""
    json: Literal["always", "if set", "features", "never"] = "never"
    """When a frame's JSON event has the field. Other events have all of theirs."""
    digits: int | None = None
    """Decimals in that event."""
    nullable: bool = False
    """Whether None is a value, which a PDU holds as NIL. Otherwise None leaves the key out."""


@dataclass(kw_only=True)
class Message:
    event: ClassVar[str]
    """The value of the key `event`, which says what a PDU or a JSON line is."""
    classes: ClassVar[dict[str, type["Message"]]] = {}

    extra: Fields | None = None
    """Keys that a user's block has added. They are passed on, and reach the JSON events."""

    def __init_subclass__(cls) -> None:
        if "event" in vars(cls):
            Message.classes[cls.event] = cls

    @classmethod
    def build(cls: type[M], given: Fields) -> M:
        """From a dict, which is used up. PMT's empty dict is NIL, so None means the default."""
        extra = take_extra(cls, given)
        return cls(**{name: v for name, v in given.items() if v is not None}, extra=extra)

    def as_fields(self) -> Fields:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return (own.pop("extra") or {}) | {"event": self.event} | own


@cache
def specs(cls: type) -> dict[str, Spec]:
    """By field, with those of the base classes first."""
    return {
        name: hint.__metadata__[0]
        for base in reversed(cls.__mro__)
        for name, hint in get_annotations(base).items()
        if hasattr(hint, "__metadata__")
    }


def take_extra(cls: type, given: Fields) -> Fields | None:
    """Removes and returns the keys that are no fields of `cls`."""
    declared = specs(cls).keys()
    if given.keys() <= declared:
        return None
    return {name: given.pop(name) for name in list(given) if name not in declared}


def from_fields(given: Fields) -> Message:
    """Raises ValueError or TypeError if `given` is no message. The dict is used up.

    A PDU from another decoder has no `event`; its bytes make it a frame.
    """
    event = given.pop("event", None) or ("frame" if "psdu" in given else None)
    if event not in Message.classes:
        raise ValueError(f"a message's `event` is one of {', '.join(Message.classes)}")
    return Message.classes[event].build(given)
