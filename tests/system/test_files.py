"""File names that every system accepts."""

from orchestrator.system.files import file_name


def test_file_names_encode_what_windows_forbids():
    assert [file_name(each) for each in ("a+b=c", 'a/b:"*', "50%", "nul", "a.")] == [
        "a+b=c",
        "a%2Fb%3A%22%2A",
        "50%25",
        "%6Eul",
        "a%2E",
    ]
