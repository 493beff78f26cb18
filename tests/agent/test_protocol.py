"""Orders and events arrive as the records that were sent."""

from orchestrator.agent import protocol
from orchestrator.agent.protocol import Finished, Found, Kill, LoadProblem, decode, encode


def test_nested_records_keep_their_types_and_their_odd_text():
    sent = [
        Finished("passed", earlier=[Finished("failed", "\ud800\0\n", duration=0.5)], reports={}),
        Found({"Kill": {"record": 1}}, {"sub": LoadProblem("skipped", "no card")}),
    ]
    assert decode(encode(sent)) == sent
    assert encode(sent).isascii() and "\n" not in encode(sent)
    assert type(decode(encode(Kill()))) is Kill


def test_a_default_is_not_sent():
    assert "details" not in encode(Finished("passed")) and "output" not in encode(
        Finished("passed")
    )
    assert decode(encode(protocol.Ended("exited", 0))).code == 0
