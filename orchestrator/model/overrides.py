"""The flags that change the pins of a matrix or a reproducer for one command."""

from orchestrator.model.base import Model


class PinOverrides(Model):
    """Those that `run`, `plan` and `repro` share. `none` unsets a pin."""

    torch: str | None = None
    index: str | None = None
    triton: str | None = None
    sources: dict[str, str] = {}
    commits: dict[str, str] = {}
    packages: list[str] = []
    env: dict[str, str] = {}
    base_commits: dict[str, str] = {}
    """For the side that `--compare-base` compares with."""

    def __bool__(self) -> bool:
        return bool(self.stored())
