"""Skip lists and verdicts in this process, for tests that need no run."""

import textwrap

from orchestrator.hardware.backends import built_in_backends
from orchestrator.model.expectations import ExpectationSource
from orchestrator.model.ids import split_id
from orchestrator.verdicts.causes import Classifier
from orchestrator.verdicts.list_reader import read_source
from orchestrator.verdicts.matcher import Matcher

CLASSIFIER = Classifier(built_in_backends().values())


def read(path, text=None, **options):
    if text is not None:
        path.write_bytes(textwrap.dedent(text).lstrip("\n").encode())
    return read_source(ExpectationSource(file=str(path), **options))


def matched(listing, ids, *place):
    """The ids that some entry matches. `place` is the suite's folder and its source's."""
    matcher = Matcher(listing.entries, *place)
    return [
        each
        for each in ids
        if matcher.matches(split_id(each)[0], split_id(each)[0], [split_id(each)[1]])
    ]
