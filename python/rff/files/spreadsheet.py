"""A table as a spreadsheet saves it."""

import csv
import io
from collections.abc import Callable

from charset_normalizer import from_bytes

from ..errors import RffError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What Excel saves."""
Row = list[str]


def read_table(
    content: bytes, is_heading: Callable[[Row], object], wanted: str
) -> tuple[Row, list[tuple[int, Row]]]:
    """The heading row, wherever it is and whatever separates its cells, and the numbered rows
    below. `wanted` names the headings, for when no row has them."""
    if not (text := from_bytes(content, threshold=1, cp_isolation=_ENCODINGS).best()):
        raise RffError("it is not text; save it as CSV UTF-8")
    try:
        for delimiter in ",;\t|":
            lines = io.StringIO(str(text), newline="")
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            for row in reader:
                if is_heading(row):
                    return row, [
                        (reader.line_num, [" ".join(c.split()) for c in r]) for r in reader
                    ]
    except csv.Error as error:
        raise RffError(str(error)) from error
    raise RffError(f"no row has the headings: {wanted}")
