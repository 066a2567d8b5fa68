"""Names come from a model's file, and must not be able to steer a terminal."""


def escape(text: str) -> str:
    """Spells out what is not printable, as Python's literals do."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def shorten(line: str, length: int) -> str:
    """Leaves out the middle, where a layer's name can run to pages."""
    half = length // 2
    return line if len(line) <= length else f"{line[:half]} ... {line[-half:]}"


def escape_lines(text: str) -> str:
    return "\n".join(map(escape, text.split("\n")))
