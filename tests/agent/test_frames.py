"""Events that share a pipe with the output of tests."""

import random

import pytest

from orchestrator.agent import frames


@pytest.mark.parametrize("seed", range(30))
def test_frames_survive_any_output_and_any_reads(seed):
    chance, token = random.Random(seed), "0123456789abcdef"
    events = [{"text": "é\x00" * chance.randrange(3000)} for _ in range(5)]
    stream = output = b""
    for frame in (frame for event in events for frame in frames.encode(token, event)):
        noise = chance.choice([b"", b"\x00", b"\x00\x1e0123", token.encode(), chance.randbytes(50)])
        stream, output = stream + noise + frame, output + noise
    splitter, parts = frames.Splitter(token), []
    while stream:
        cut = chance.choice([1, 7, 5000])
        parts += splitter.feed(stream[:cut])
        stream = stream[cut:]
    assert [part for part in parts if isinstance(part, dict)] == events
    assert b"".join(part for part in parts if isinstance(part, bytes)) == output
