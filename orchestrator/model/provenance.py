"""What a run's record or a saved reproducer says of where it came from."""

from orchestrator.model.base import Model


class Provenance(Model):
    """Anyone can write or remove it. `reproduce/origin.py` decides what it proves."""

    from_stranger: bool = False
    """It was made from a bug report, or from something else that needed consent."""
    mark: str = ""
    """A digest of what it runs, made with the key of the user who wrote it or agreed to it."""
