"""The peak is the largest context, even if that has not been sent yet."""

from inspector import api
from inspector.analysis.post_mortem import post_mortem
from tests.support.builder import working_session


def test_a_large_unsent_result_makes_the_next_request_the_peak_and_is_named(tmp_path, config):
    builder = working_session(6)
    builder.prompt("List everything.")
    builder.tool("Bash", "./some/file.txt\n" * 6_000, command="find .")
    session = api.open(builder.write(tmp_path), config=config)
    explanation = session.explain()
    assert (explanation.peak.round, explanation.peak.context_tokens) == (None, session.status().context_tokens)
    assert explanation.verdict_sentences[0].endswith("came from `Bash find .`.")
    assert post_mortem(session.workspace).verdict.filled.endswith("came from one tool result.")
