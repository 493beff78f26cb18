"""A line is ASCII, and reads back as it was, by our reader and by the standard one."""

import json
import random

import pytest

from orchestrator.system.json_lines import decode_line, encode_line


@pytest.mark.parametrize("is_spaced", [False, True])
def test_any_text_and_number_reads_back(is_spaced):
    chance = random.Random(0)
    for _ in range(500):
        text = "".join(chance.choices('a ",:\\\n\0\x7fü\u2028😀\udc80', k=chance.randrange(4)))
        value = {"id": text, "n": [chance.random() * 10 ** chance.randint(-9, 20), None, 1]}
        line = encode_line(value, is_spaced)
        assert line.isascii() and b"\n" not in line
        assert line.startswith(b'{"id": "' if is_spaced else b'{"id":"')
        assert decode_line(line) == json.loads(line) == value


@pytest.mark.parametrize("line", [b"", b'{"t":"attem', b"\0\0\0", b'\xff{"t":1}'])
def test_a_damaged_line_is_a_value_error(line):
    with pytest.raises(ValueError):
        decode_line(line)
