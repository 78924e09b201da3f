"""Small pieces of English for messages."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """``1 track`` or ``1,200 tracks``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
