"""Sessions in the real Claude Code with the plugin installed. Each asserts on what the fake model is sent.

They run in the sandbox, as `python -m tests.plugin.scenarios NAME [ARGUMENT...]`, and print their result as JSON.
"""

import json
import sys
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from inspector import api
from inspector.config import config_path
from inspector.plan import edits
from tests.support.fake_api import Refusal, Reply
from tests.support.live_client import (
    POOR_SUMMARY,
    THRESHOLD,
    Headless,
    Model,
    OnScreen,
    call,
    project,
    text_of,
    wait_until,
)

RECALL = "mcp__inspector__recall"
# Stand-ins for Python, as shell scripts. `$REAL` runs the real one.
BREAKAGES = {
    "crashing": "echo Segmentation fault >&2; exit 139",
    "hanging": "exec sleep 60",
    "rubbish": """echo '{"action": "replace", "rows": [0]}'""",
    "after_the_model": """json=$(cat); case $json in *'"answer"'*) exit 1;; esac; printf %s "$json" | $REAL "$@" """,
}


def configure(text):
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_text(text)


def echo(word, lines=1, full=False):
    """A call whose output, but not its command, holds `WORD-OUTPUT`."""
    return call("Bash", full, command=f"printf '%s-OUTPUT\\n' {word}; seq 1000 {999 + lines}")


def steps(name, count=6, lines=1):
    return [echo(f"{name}-{number}", lines) for number in range(count)]


def actions(client):
    return [decision.action for decision in api.open(client.transcript).running.decisions()]


def many_compactions(count, summarizer):
    """Returns the size of the request after each compaction, in tokens."""
    configure(f'[plugin]\nsummarizer = "{summarizer}"')
    numbers, sizes = range(int(count)), []

    def assert_holds_everything(last):
        for number in range(last + 1):
            assert f"PROMPT-{number}: keep rule {number}." in model.last, number
            assert str(project() / f"file_{number}.txt") in model.last, number
        assert all(f"WORK-{last}-{step}-OUTPUT" in model.last for step in range(5))

    with Model() as model:
        with Headless(model) as client:
            for number in numbers:
                write = call("Write", file_path=str(project() / f"file_{number}.txt"), content="text\n" * 400)
                model.plan(*steps(f"OLD-{number}", 2), write, "Written.")
                client.say(f"PROMPT-{number}: keep rule {number}.")
                model.plan(*steps(f"WORK-{number}", 5, lines=200), echo("FULL", full=True))
                client.say("Go on.")
                assert client.compactions == number + 1
                assert_holds_everything(number)
                sizes.append(len(json.dumps(model.turns[-1])) // 4)
            assert "OLD-0-1-OUTPUT" not in model.last
            model.plan(call(RECALL, round=2), call(RECALL, query="old-0-0-output"))
            client.say("Look it up.")
            assert "OLD-0-1-OUTPUT" in text_of(model.turns[-2])
            assert "Round 1\n[Bash result] OLD-0-0-OUTPUT" in model.last
        with Headless(model, client.session_id) as client:
            client.say("Where were we?")
            assert_holds_everything(numbers[-1])
    assert model.last.count("\n- PROMPT-0: keep rule 0.") == 1
    assert len(model.summaries) == (len(numbers) if summarizer == "client" else 0)
    assert not model.rejections
    assert max(sizes) <= THRESHOLD / 2
    session = api.open(client.transcript)
    assert len(session.running.decisions_by_compaction()) == len(numbers)
    assert (session.status().thresholds.auto_compact, session.status().window_inferred) == (THRESHOLD, False)
    assert not session.check().faults
    return sizes


def survival():
    """A skill, a loaded tool, a running command and a queued prompt outlive each kind of compaction, and a resume."""
    skill = Path.home() / ".claude/skills/deploy/SKILL.md"
    skill.parent.mkdir()
    skill.write_text("---\nname: deploy\ndescription: How to deploy\n---\nSKILL-TEXT: never on a Friday.\n")

    def assert_all_there(with_task=True):
        assert model.last.count("SKILL-TEXT") == 1
        assert "WebFetch" in [tool["name"] for tool in model.turns[-1]["tools"]]
        assert "QUEUED-PROMPT" in model.last
        assert "the-long-task" in model.last or not with_task

    with Model() as model:
        with Headless(model) as client:
            task = call("Bash", command="until [ -e the-long-task ]; do sleep 1; done", run_in_background=True)
            slow = call("Bash", command="touch begun; until [ -e queued ]; do sleep 0.1; done; seq 1000 1500")
            model.plan(call("Skill", skill="deploy"), call("ToolSearch", query="select:WebFetch"), task, slow)
            model.plan(*steps("FIRST"), "Done.")
            client.send("Deploy it.")
            wait_until((project() / "begun").exists)
            client.send("QUEUED-PROMPT: use the staging cluster.")
            time.sleep(1)
            (project() / "queued").touch()
            client.finish_turn()
            assert b'"queued_command"' in client.transcript.read_bytes()

            def compact(command="/compact"):
                model.plan(*steps("LATEST"), "Done.")
                client.say("A few more steps.")
                client.say(command)
                client.say("Go on.")
                assert_all_there()

            for _ in range(2):  # The second time, an earlier summary holds what must survive.
                model.plan(*steps("BULKY", 6, lines=4_000), "Done.")
                client.say("Read the logs.")
                summaries = len(model.summaries)
                compact()
                assert len(model.summaries) == summaries
                assert "BULKY-0-OUTPUT" not in model.last
                assert f"{RECALL} returns it" in model.last
                compact("/compact Dwell on the INSTRUCTED topic.")
                assert "INSTRUCTED" in text_of(model.summaries[-1])
            configure('[plugin]\nsummarizer = "offline"')
            compact()
            (project() / "the-long-task").touch()
        configure("")
        with Headless(model, client.session_id) as client:
            model.plan(*steps("RESUMED"), echo("FULL", full=True))
            client.say("Once more.")
            assert_all_there(with_task=False)
    assert actions(client) == ["cleared", "summary", "cleared", "summary", "offline", "summary"]
    assert not model.rejections


def broken(*kinds):
    """Whatever is wrong with inspector, the session compacts once, pays for one summary, and goes on."""
    settings = api.install_plugin().folder / "hooks/settings.js"
    stand_in = Path.home() / "python"
    settings.write_text(settings.read_text().replace(json.dumps(sys.executable), json.dumps(str(stand_in))))
    settings.write_text(settings.read_text().replace('"patienceMs": 15000', '"patienceMs": 5000'))
    with Model() as model, Headless(model) as client:
        for number, kind in enumerate(kinds, 1):
            stand_in.unlink(missing_ok=True)
            if kind != "deleted":
                stand_in.write_text(f"#!/bin/sh\nREAL={sys.executable}\n{BREAKAGES[kind]}\n")
                stand_in.chmod(0o755)
            model.plan(*steps("OLD"), "Done.")
            client.say(f"First, with inspector {kind}.")
            model.plan(*steps(kind), echo("FULL", full=True), call(RECALL, round=1))
            client.say("Go on.")
            assert (client.compactions, len(model.summaries)) == (number, number), kind
            assert POOR_SUMMARY in model.last
            if kind == "after_the_model":
                assert all(f"{kind}-{step}-OUTPUT" in model.last for step in range(6))
            else:
                assert "Nothing could be recalled" in model.last
    assert not model.rejections
    return actions(client)


def model_fails():
    """If the request for a summary is refused, the offline summary is used, and the session goes on."""
    with Model(Refusal(400)) as model, Headless(model) as client:
        model.plan(*steps("OLD"), "Done.", *steps("NEW"), echo("FULL", full=True))
        client.say("First.")
        client.say("Second.")
    assert "First." in model.last
    assert (client.compactions, actions(client)) == (1, ["offline"])


def unusable_answer():
    """The model answers with a call. Returns whether it was spared the whole session, and the log."""
    with Model(Reply("", tool="Bash", arguments={"command": "ls"})) as model, Headless(model) as client:
        model.plan(*steps("OLD"), "Done.", *steps("NEW"), echo("FULL", full=True))
        client.say("FIRST-MESSAGE")
        client.say("Second.")
        assert client.compactions == 1 and "FIRST-MESSAGE" in model.last and not model.rejections
    return [max(len(request["messages"]) for request in model.summaries) < 20, actions(client)]


def skill_before_a_resume():
    """Returns how often a skill's text is sent after a summary, if it was invoked before the session was resumed."""
    skill = Path.home() / ".claude/skills/deploy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: How to deploy\n---\nSKILL-TEXT: never on a Friday.\n")
    with Model() as model:
        with Headless(model) as client:
            model.plan(call("Skill", skill="deploy"), *steps("OLD"), "Done.")
            client.say("Deploy.")
        with Headless(model, client.session_id) as client:
            model.plan(*steps("NEW"), "Done.")
            for words in ("More.", "/compact", "Go on."):
                client.say(words)
        return model.last.count("SKILL-TEXT")


def subagent():
    with Model() as model, Headless(model) as client:
        task = call(
            "Agent", description="Look", prompt="Look around.", subagent_type="general-purpose", run_in_background=False
        )
        model.plan(task, *steps("SUBAGENT"), echo("FULL", full=True), "Found it.")
        client.say("Ask a subagent.")
    [decision] = api.open(client.transcript).running.decisions()
    assert (decision.action, decision.is_subagent, len(model.summaries), client.compactions) == ("native", True, 1, 0)


def from_another_terminal():
    """A plan that is confirmed in mid-turn is applied once, when the turn ends. A withdrawn one compacts nothing."""
    with Model() as model, OnScreen(model) as client:
        client.wait_for(r"~\S+ of 67K ok")
        model.plan(*steps("STEP"), "Done.")
        client.say("FIRST-PROMPT")
        client.wait_for(r"\d+K of 67K ok · ~[\d,]+ rounds to compaction · cache cold")

        def confirm_in_mid_turn(name, options):
            waiting = f"touch {name}-begun; until [ -e {name} ]; do sleep 0.1; done"
            model.plan(call("Bash", command=waiting), echo(f"AFTER-{name}"), f"End of {name}.")
            client.type(f"Wait for {name}.")
            wait_until((project() / f"{name}-begun").exists, client.screen)
            session = api.open(client.transcript)
            assert session.compact(options, running=True).waiting
            time.sleep(2)  # The plugin looks for a plan every second.
            return session

        assert confirm_in_mid_turn("one", api.CompactOptions(all=True)).running.withdraw_plan()
        (project() / "one").touch()
        client.wait_for("No plan is waiting")
        session = confirm_in_mid_turn(
            "two", api.CompactOptions(up_to=5, pins=[2], drops=[(6, 6)], summary="MY-SUMMARY")
        )
        assert client.compactions == 0
        (project() / "two").touch()
        client.wait_for("Applied your plan")
        client.say("NEXT-PROMPT")
        kept = [step for step in range(6) if f"STEP-{step}-OUTPUT" in model.last]
        assert kept == [1, 4], model.last
        assert all(text in model.last for text in ("MY-SUMMARY", "AFTER-two-OUTPUT", RECALL))
        assert (client.compactions, model.summaries, session.running.has_waiting_plan) == (1, [], False)

        written = api.open(client.transcript).compact(api.CompactOptions(redact=["MY-SUMMARY"]), running=True)
        assert not written.waiting
        client.type(written.resume_in_client)
        wait_until(lambda: api.open(written.output).running.has_plugin, client.screen)
        model.plan(call(RECALL, query="STEP-0-OUTPUT"), "Done.")
        client.say("IN-THE-NEW-SESSION")
        assert "MY-SUMMARY" not in model.last
        assert "stops at a write that redacted" in model.last
    assert not model.rejections


def rebuilt_rows():
    """Plans that need messages to be built anew: edits, a summary at the end, and rounds that are brought back."""
    with Model() as model:
        with Headless(model) as client:

            def apply(prepare):
                session, compactions = api.open(client.transcript), client.compactions
                wait_until(lambda: session.running.has_plugin)
                session.running.apply(prepare(session))
                wait_until(lambda: client.compactions > compactions)
                client.finish_turn()
                client.say(f"After plan {compactions}.")

            def edited(session):
                plan = session.prepare(api.CompactOptions(from_round=5, clear_tools=["Bash"])).plan
                for key, ref, block, _ in session.workspace.context.blocks():
                    if key == 1 and block.kind in ("user", "text"):
                        plan = edits.edit(plan, key, ref, f"EDITED-{block.kind}")
                return session.prepare(api.CompactOptions(plan=plan))

            model.plan(*steps("STEP", 8, lines=100), "Done.")
            client.say("FIRST-PROMPT")
            time.sleep(1)  # The last record reaches the file late.
            apply(edited)
            assert all(text in model.last for text in ("EDITED-user", "EDITED-text", "## 6. All user messages"))
            assert "-OUTPUT\n1000\n1001" not in model.last
            time.sleep(1)
            apply(lambda session: session.prepare_restore([2, 6]))
        with Headless(model, client.session_id) as client:
            client.say("Where were we?")
    for request in model.turns[-2:]:
        assert [step for step in range(8) if f"STEP-{step}-OUTPUT\n1000\n1001" in text_of(request)] == [1, 5]
    assert (model.rejections, model.summaries, actions(client)) == ([], [], ["plan", "plan"])
    assert not [fault for fault in api.open(client.transcript).check().faults if fault.severity == "error"]


def inspect():
    """`/inspect`, a split and `A`: the next request holds that plan, and the app then shows the decision."""
    with Model() as model, OnScreen(model) as client:
        model.plan(*steps("STEP", 8, lines=100), "Done.")
        client.say("FIRST-PROMPT")
        client.wait_for("cache cold")
        client.type("/inspect")
        client.wait_for("before auto-compact")
        client.press("k", "k", "k", "s")
        client.wait_for("A Apply")
        client.press("A")
        client.wait_for("Apply it to the running session")
        client.press("y")
        client.wait_for("Applied your plan: summarise 1–5, keep 6–9")
        client.say("NEXT-PROMPT")
        assert [step for step in range(8) if f"STEP-{step}-OUTPUT\n1000\n1001" in model.last] == [5, 6, 7]
        assert "\n- FIRST-PROMPT" in model.last
        assert (client.compactions, model.summaries) == (1, [])

        client.type("/inspect")
        client.wait_for("compaction at .* Applied")
        client.press("s", "w")
        client.wait_for("Write it as a new session")
        client.press("y")
        written = client.wait_for(r"/resume ([-0-9a-f]{36})")[1]
        client.press("Enter")
        client.wait_for(rf"\(compacted\).*{written[:8]}")
        client.press("q")
        client.wait_for(rf"To go on in it, type /resume\s+{written}")
    assert not model.rejections


def band_delay():
    """Returns the median seconds of a turn with a band that never answers, and then with no plugin."""
    settings = api.install_plugin().folder / "hooks/settings.js"
    settings.write_text(settings.read_text().replace(json.dumps(sys.executable), '"sh", "-c", "exec sleep 60"'))
    medians = []
    for _ in range(2):
        with Model() as model, Headless(model) as client:
            times = [time.perf_counter()]
            for _ in range(21):
                client.say("Hello.")
                times.append(time.perf_counter())
        medians.append(round(median(after - before for before, after in pairwise(times)), 3))
        api.uninstall_plugin()
    return medians


if __name__ == "__main__":
    api.install_plugin()
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
