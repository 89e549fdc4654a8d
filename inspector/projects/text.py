def storable(text: str) -> str:
    """Make text that may come from a log fit for a text column: databases refuse NUL and lone surrogates."""
    return text.encode(errors="replace").decode().replace("\0", "?")
