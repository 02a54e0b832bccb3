"""The plugin in the real Claude Code. tests/measure/live.py runs the longer scenarios."""

from tests.support.real_clients import needs_clients, run_with_claude

pytestmark = needs_clients


def test_two_compactions_and_a_resume_keep_everything():
    assert len(run_with_claude("tests.plugin.scenarios", "many_compactions", 2, "client")) == 2


def test_a_broken_inspector_leaves_the_compaction_to_the_client():
    kinds = ["deleted", "rubbish", "hanging", "after_the_model"]
    assert run_with_claude("tests.plugin.scenarios", "broken", *kinds) == ["native"] * 3 + ["model_only"]


def test_an_unusable_answer_gets_the_offline_summary_and_no_second_one_of_the_whole_session():
    assert run_with_claude("tests.plugin.scenarios", "unusable_answer") == [True, ["offline"]]


def test_a_skill_from_before_a_resume_is_sent_once_after_a_summary():
    assert run_with_claude("tests.plugin.scenarios", "skill_before_a_resume") == 1
