"""A session told as passages, which the reader and the exports draw."""

from inspector.analysis.conversation import Form, all_passages, describe_compaction, outline, subagent_of
from inspector.transcript.reader import open_session
from tests.support.builder import Builder, random_session, working_session


def folded(session):
    return [(passage.title, passage.subject, passage.outcome) for passage in all_passages(session)]


def test_each_call_folds_to_one_line_with_its_own_result(tmp_path):
    builder = Builder()
    builder.prompt("fix it")
    builder.tool("Edit", file_path="/home/dev/app/src/a.py", old_string="a\nb\nc", new_string="a\nB\nB2\nc")
    builder.tool("Bash", "boom", error=True, command="cd /home/dev/app && make")
    first, second = builder.call("Grep", pattern="one"), builder.call("Grep", pattern="two")
    builder.reply(first, second, builder.call("Grep", pattern="three"))
    builder.result(second, "1\n2\n")
    builder.result(first, "1\n2\n3")
    session = builder.open(tmp_path)
    assert folded(session) == [
        ("You", "fix it", ""),
        ("Edit", "src/a.py", "+2 −1"),
        ("Bash", "make", "failed"),
        ("Grep", "one", "3 lines"),
        ("Grep", "two", "2 lines"),
        ("Grep", "three", "no result"),
    ]
    assert list(all_passages(session))[1].sections[0][:2] == (Form.DIFF, " a\n-b\n+B\n+B2\n c")


def test_the_outline_holds_history_compactions_summaries_and_the_open_prompt(tmp_path):
    builder = working_session(2)
    builder.compact("So far.")
    builder.prompt("go on")
    builder.reply("done")
    builder.prompt("and now?")
    told = [key if isinstance(key, int) else describe_compaction(key)[:23] for key in outline(builder.open(tmp_path))]
    assert told == [1, 2, "Compacted automatically", -1, 3, 0]


def test_every_reply_of_the_file_is_told_once(tmp_path):
    for seed in range(8):
        builder = random_session(seed)
        said = {
            record["uuid"]
            for record in builder.records
            if record["type"] == "assistant" and record["message"]["content"][0]["type"] == "tool_use"
        }
        passages = all_passages(builder.open(tmp_path))
        told = [passage.parts[0].entry.id for passage in passages if passage.kind == "call"]
        assert sorted(told) == sorted(said)


def test_a_subagent_is_read_from_its_call(tmp_path):
    builder, agent = Builder(), working_session(2, seed=1)
    builder.prompt("delegate")
    builder.tool("Agent", "report", shown={"agentId": "a1"}, description="look around")
    for record in agent.records:
        record["isSidechain"] = True
    path = builder.write(tmp_path)
    agent.write(path.with_suffix("") / "subagents/agent-a1.jsonl")
    session = open_session(path)
    prompt, call = all_passages(session)
    assert subagent_of(session, prompt) is None
    assert folded(subagent_of(session, call))[0][1].startswith("PROMPT-1")


def test_an_answered_prompt_is_not_called_abandoned_beside_a_message_from_the_queue(tmp_path):
    session = Builder()
    session.prompt("Port the importer.")
    session.add("attachment", attachment={"type": "date"})
    session.note("queue-operation", operation="enqueue", content="and be quick", timestamp="2026-03-02T09:00:30.000Z")
    session.note("queue-operation", operation="remove", timestamp="2026-03-02T09:00:31.000Z")
    session.reply("Done.")
    session.compact()
    passages = list(all_passages(session.open(tmp_path)))
    assert any(passage.body.block.is_mid_turn for passage in passages)
    assert not any(passage.is_abandoned for passage in passages)
