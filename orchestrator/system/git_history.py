"""How a repository's commits follow one another."""

from dataclasses import dataclass

from orchestrator.errors import SetupError
from orchestrator.system.git import Repository, checked_git, git


@dataclass(frozen=True)
class CommitDescription:
    """The parents and the subject of a commit."""

    parents: list[str]
    subject: str


class CommitHistory(Repository):
    """A repository whose commits are fetched with their parents."""

    def line_to(self, tip: str, excluding: str) -> list[str]:
        """Along first parents, oldest first: the last commit that both have, and on to `tip`."""
        with self.entry.exclusive():
            walk = ("rev-list", "--first-parent", "--reverse", "--parents", f"{excluding}..{tip}")
            listed = git(self._history(), *walk, settings=self._remote)
        if listed.code:
            raise SetupError(f"the history of {self.url} cannot be read:\n{listed.complaint}")
        rows = [row.split() for row in listed.text.splitlines()]
        return [*rows[0][1:2], *(row[0] for row in rows)] if rows else [tip]

    def describe(self, commit: str) -> CommitDescription:
        self.fetch(commit)
        # `git log` would hide the parents of a commit that was fetched without its history.
        stored = checked_git(self.objects.parent, "cat-file", "commit", commit)
        header, _, message = stored.partition("\n\n")
        parents = [row.split()[1] for row in header.split("\n") if row.startswith("parent ")]
        return CommitDescription(parents, message.partition("\n")[0])
