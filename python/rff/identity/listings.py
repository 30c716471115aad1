"""Pairs a gateway's device list with a model's devices."""

from collections.abc import Sequence
from typing import NamedTuple

from ..errors import RffError, printable
from ..protocol.claims import Identity, parse_pattern
from .card import Card, Device


class Listing(NamedTuple):
    """A row that has both kinds of address gives two of these."""

    line: int
    network: int | None
    source: str
    tag: str

    @property
    def is_long(self) -> bool:
        return ":" in self.source


def _rows(listings: Sequence[Listing]) -> list[tuple[Listing, str | None]]:
    """Each short address, with its row's EUI-64."""
    longs = {listing.line: listing.source for listing in listings if listing.is_long}
    return [(short, longs.get(short.line)) for short in listings if not short.is_long]


def listed_aliases(
    listings: Sequence[Listing], identities: Sequence[Identity]
) -> dict[Identity, str]:
    """The EUI-64 of each of these that is a listed short address."""
    known = {(short.network, short.source): long for short, long in _rows(listings)}
    pairs = ((i, known.get(i) or known.get((None, i.source))) for i in identities)
    return {identity: long for identity, long in pairs if long}


def listed_moves(listings: Sequence[Listing], card: Card) -> dict[Identity, Identity]:
    """The devices, known by EUI-64 or else by tag, that the list puts at another short address."""
    named: dict[str, list[Device]] = {}
    for device in card.devices:
        for name in (*device.aliases, device.tag) if ":" not in device.source else ():
            named.setdefault(name or "", []).append(device)
    moves: dict[Identity, Identity] = {}
    confirmed = set()
    for short, long in _rows(listings):
        found = named.get(long) if long else None
        found = found or named.get(short.tag, [])
        if len(found) == 1:
            old = found[0].identity
            new = Identity(old.network if short.network is None else short.network, short.source)
            if new == old:
                confirmed.add(old)
            moves[old] = new
    return {old: new for old, new in moves.items() if old not in confirmed}


def address_of(text: str, card: Card) -> str:
    """The address that a user means by a tag or an address."""
    wanted = text.strip().casefold()
    found = {str(d.identity) for d in card.devices if d.tag and d.tag.casefold() == wanted}
    waiting = [Listing(*row) for row in card.listed if row[3].casefold() == wanted]
    found = found or {str(Identity(w.network, w.source)) for w in waiting[:1]}
    if len(found) > 1:
        raise RffError(f"{text!r} is the tag of {' and '.join(sorted(found))}; give the address")
    if found:
        return found.pop()
    try:
        return str(parse_pattern(text))
    except RffError as error:
        raise RffError(f"no device has the tag {text!r}, and {error}") from error


def name_from_list(device: Device, card: Card) -> None:
    """Gives a newly enrolled device the tag and EUI-64 that the last device list had for it."""
    waiting = [Listing(*row) for row in card.listed]
    own = [w for w in waiting if w.source == device.source and w.network in (None, device.network)]
    if own and not device.tag:
        device.tag = own[0].tag
        alias = listed_aliases(waiting, [device.identity]).get(device.identity)
        if alias and not any(alias in (other.source, *other.aliases) for other in card.devices):
            device.aliases = [alias]
        card.listed = [list(w) for w in waiting if w.line != own[0].line]


def apply_listings(listings: Sequence[Listing], card: Card) -> list[str]:
    """Gives devices their tags and EUI-64s, and returns remarks on what did not pair up."""
    by_source: dict[str, list[Device]] = {}
    for device in card.devices:
        for identity in device.identities:
            by_source.setdefault(identity.source, []).append(device)
    tags: dict[Identity, str] = {}
    unpaired = {}
    for line, network, source, tag in listings:
        matches = [d.identity for d in by_source.get(source, []) if network in (None, d.network)]
        if len(matches) > 1:
            raise RffError(f"line {line}: {source} is on several networks; add a Network ID column")
        if not matches:
            unpaired[tag] = source
        elif tags.setdefault(matches[0], tag) != tag:
            raise RffError(f"line {line}: {source} is listed as {tags[matches[0]]!r} too")
    aliases = listed_aliases(listings, card.identities)
    for device in card.devices:
        device.tag = tags.get(device.identity, device.tag)
        if (alias := aliases.get(device.identity)) and alias not in by_source:
            device.aliases, by_source[alias] = [alias], [device]
    named = set(tags.values())
    card.listed = [list(listing) for listing in listings if listing.tag not in named]
    remarks = [
        f"listed but not enrolled: {tag} ({source})"
        for tag, source in unpaired.items()
        if tag not in named
    ]
    remarks += [f"enrolled but not listed: {i}" for i in card.identities if i not in tags]
    return [printable(remark) for remark in remarks]
