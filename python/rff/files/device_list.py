"""A gateway's device list, as CSV: which instrument tag belongs to which address."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import RffError
from ..identity.card import Card
from ..identity.listings import Listing, apply_listings
from ..protocol.claims import parse_address, parse_network
from .spreadsheet import read_table

MOST_BYTES = 10 << 20
_MOST_TAG_LENGTH = 100
_FOOTER = re.compile(r"(grand )?(sub)?(totals?|sum|count)( [a-z ]+)?:?$|number of ", re.IGNORECASE)
# In order of preference, compared without case, spaces or punctuation.
_HEADINGS = {
    "tag": (
        "longtag",
        "harttag",
        "instrumenttag",
        "devicetag",
        "tag",
        "tagname",
        "instrument",
        "devicename",
        "name",
    ),
    "short": (
        "nickname",
        "shortaddress",
        "nwkaddress",
        "source",
        "sourceaddress",
        "address",
        "deviceaddress",
    ),
    "long": ("eui64", "longaddress", "ieeeaddress", "extendedaddress", "macaddress", "mac"),
    "network": ("networkid", "network", "netid", "panid", "pan"),
}


def _columns(row: list[str]) -> dict[str, int]:
    plain = [re.sub(r"\(.*\)|\[.*\]|hex\b|dec(imal)?\b|[\W_]", "", cell.lower()) for cell in row]
    found = {
        role: [plain.index(n) for n in names if n in plain] for role, names in _HEADINGS.items()
    }
    return {role: places[0] for role, places in found.items() if places}


def _is_heading(row: list[str]) -> bool:
    columns = _columns(row)
    return "tag" in columns and not columns.keys().isdisjoint({"short", "long"})


def _number(cell: str, heading: str) -> str:
    """In 0x form if its column is hexadecimal; else without a spreadsheet's 1,229 or 5.0."""
    if "hex" in heading.lower() and re.fullmatch(r"[0-9a-fA-F]{1,4}", cell):
        return f"0x{cell}"
    cell = re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", cell)
    return re.sub(r"^([1-9]\d?)[,.'\s](\d{3})$", r"\1\2", cell)


def _address(cell: str, heading: str) -> str:
    cell = _number(cell, heading)
    if re.fullmatch(r"[0-9a-f]{1,4}", cell.lower()) and not cell.isdigit():
        return parse_address(f"0x{cell}")
    if not re.fullmatch(r"[0-9]{1,5}", cell):
        return parse_address(cell)
    if int(cell) > 9 and not re.search(r"dec(imal)?\b", heading.lower()):
        raise RffError(
            f"{cell} could be decimal or hexadecimal; add (decimal) or (hex) to the heading "
            f"{heading!r}"
        )
    return parse_address(hex(int(cell)))


def _listings(content: bytes) -> Iterator[Listing]:
    wanted = "one for the tag, and Nickname, Address or EUI-64"
    headings, rows = read_table(content, _is_heading, wanted)
    columns = _columns(headings)
    for line, row in rows:
        # Spreadsheets keep leading zeros as '0005 or ="0005".
        cells = {role: row[i] if i < len(row) else "" for role, i in columns.items()}
        cells |= {role: cell.strip("=\"'") for role, cell in cells.items() if role != "tag"}
        if not cells["tag"] or _columns(row) == columns or _FOOTER.match(cells["tag"]):
            continue
        try:
            if len(cells["tag"]) > _MOST_TAG_LENGTH:
                raise RffError(f"a tag may have up to {_MOST_TAG_LENGTH} characters")
            network = cells.get("network")
            for role in ("short", "long"):
                if cells.get(role, "").lower() not in ("", "-", "n/a"):
                    yield Listing(
                        line,
                        parse_network(_number(network, headings[columns["network"]]))
                        if network
                        else None,
                        _address(cells[role], headings[columns[role]]),
                        cells["tag"],
                    )
        except RffError as error:
            raise RffError(f"line {line}: {error}") from error


def parse_device_list(content: bytes) -> list[Listing]:
    if len(content) > MOST_BYTES:
        raise RffError(f"a device list may have up to {MOST_BYTES >> 20} MB")
    return list(_listings(content))


def read_device_list(path: Path) -> list[Listing]:
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    try:
        return parse_device_list(content)
    except RffError as error:
        raise RffError(f"{path}: {error}") from error


def apply_tags(path: Path, card: Card) -> list[str]:
    """Names the card's devices, and returns remarks on what did not pair up."""
    listings = read_device_list(path)
    try:
        return apply_listings(listings, card)
    except RffError as error:
        raise RffError(f"{path}: {error}") from error
