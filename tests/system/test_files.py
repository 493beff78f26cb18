"""The encodings of users' files, and file names that every system accepts."""

import pytest

from orchestrator.errors import InputError
from orchestrator.system.files import as_text, file_name


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_bom_chooses_the_encoding(codec):
    assert as_text("\ufeffa\r\n\u010a\rb".encode(codec), "f") == "a\n\u010a\nb"


@pytest.mark.parametrize("content", [b"PK\3\4\0\0", "a".encode("utf-16-le"), "a".encode("utf-32")])
def test_what_is_no_text_of_a_known_encoding_is_refused(content):
    with pytest.raises(InputError, match="f: is binary"):
        as_text(content, "f")


def test_file_names_encode_what_windows_forbids():
    assert [file_name(each) for each in ("a+b=c", 'a/b:"*', "50%", "nul", "a.")] == [
        "a+b=c",
        "a%2Fb%3A%22%2A",
        "50%25",
        "%6Eul",
        "a%2E",
    ]
