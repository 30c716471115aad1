"""The error that users are meant to read."""


class RffError(ValueError):
    """Bad input or a failed resource; the message is one line that names the cause."""


def one_line(error: BaseException) -> str:
    """An error as a single printable line, whatever text it quotes."""
    text = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return printable(" ".join(text.split()))


def printable(text: str) -> str:
    """Users' text with nothing left that a terminal or a log would act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
