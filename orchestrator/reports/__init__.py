"""The reports of a run: terminal, JUnit, Markdown, HTML and issue text."""
