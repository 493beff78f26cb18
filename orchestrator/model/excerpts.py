"""The start or the end of a long text. The cut is marked, so that half a secret is blanked too."""


def start_of(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}..."


def end_of(text: str, length: int) -> str:
    return text if len(text) <= length else f"...{text[-length:]}"
