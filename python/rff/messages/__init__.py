"""Every message that blocks exchange, as a typed class.

A field is declared once, with its meaning and how it is stored. PDUs, ZMQ messages, dataset
records, JSON events and docs/messages.md are all derived from these declarations.
"""

from . import identity_events as identity_events
from . import site_events as site_events
from .events import Alert, Event, Notice
from .schema import Message, Spec, from_fields, specs
from .stream import Burst, Frame, ReceiverState, Spectrum, Status, Summary

__all__ = [
    "Alert", "Burst", "Event", "Frame", "Message", "Notice", "ReceiverState", "Spec", "Spectrum",
    "Status", "Summary", "from_fields", "specs",
]  # fmt: skip
