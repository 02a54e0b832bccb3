"""The recommended plans do what their titles say, and the plan's size is the one that its preview shows."""

import inspector
from inspector.api import PlanEditor
from tests.compaction.test_writing import rounds_in
from tests.support.app_driver import viewing
from tests.support.builder import working_session


def two_tasks(folder, earlier=60, current=4):
    session = working_session(earlier)
    session.prompt("Now for quite another task, which is to speed up the build.")
    for number in range(current):
        session.read(f"/home/dev/app/build_{number}.py", f"CURRENT-{number}.\n" + "step = run(x)\n" * 300)
    session.tool("Bash", "12 passed in 0.3s", command="pytest")
    session.reply("The build is quicker.")
    return session.write(folder)


def test_the_first_plan_halves_the_session_and_spares_the_task(tmp_path, config):
    session = inspector.open(two_tasks(tmp_path), config)
    first, *others = PlanEditor(session).recommend()
    assert (first.title, first.is_recommended) == ("About half, and the current task untouched", True)
    assert (len(others) >= 2, any(other.is_recommended for other in others)) == (True, False)
    written = session.write(first.draft, tmp_path / "half.jsonl").output
    assert 0.42 < inspector.open(written, config).status().context_tokens / session.status().context_tokens < 0.52
    assert all(f"CURRENT-{number}." in written.read_text() for number in range(4))
    assert first.later_request_usd < first.unchanged_request_usd < first.next_request_usd
    assert [loss for loss in first.losses if loss.round > 60 and loss.kind != "thinking"] == []


def test_no_plan_claims_to_spare_a_task_that_is_most_of_the_session(tmp_path, config):
    plans = list(PlanEditor(inspector.open(two_tasks(tmp_path, earlier=2, current=60), config)).recommend())
    assert plans[0].title.startswith("About half")
    assert [plan.title for plan in plans if plan.keeps_task or "task untouched" in plan.title] == []


def test_every_plan_keeps_what_the_user_did_by_hand(tmp_path, config):
    editor = PlanEditor(inspector.open(two_tasks(tmp_path), config))
    editor.redact("retry path")
    editor.toggle_pins([3])
    plans = [recommendation.draft.plan for recommendation in editor.recommend()]
    assert {(plan.redactions, 3 in plan.kept) for plan in plans} == {(("retry path",), True)}


def test_a_measured_size_is_that_of_the_preview_also_after_an_edit(tmp_path, config):
    session = working_session(10)
    session.compact("An earlier summary. " * 400)
    for number in range(8):
        session.prompt(f"Please go on with step {number} of the migration.")
        session.read(f"/home/dev/app/step_{number}.py", "x = 1\n" * 400)
    editor = PlanEditor(inspector.open(session.write(tmp_path), config))
    editor.split(16)
    sizes = []
    for _ in range(2):
        assert editor.outlook.size.startswith("roughly")
        editor.take_measurement(editor.measure(editor.plan_to_measure()))
        assert editor.plan_to_measure() is None
        sizes.append(editor.outlook.prediction.after)
        preview = editor.preview()
        assert preview.draft().prediction.after == sizes[-1]
        preview.edit_section(0, "Some words of my own. " * 500)
        preview.save()
    assert sizes[1] > sizes[0]


async def test_four_keys_halve_a_session_and_each_screen_gives_the_same_size(tmp_path, config):
    async with viewing(two_tasks(tmp_path), config, (80, 24)) as user:
        await user.press("c")
        size = f"~{user.screen.plans.current.draft.prediction.after:,}"
        assert all(words in user.text for words in ("★ About half", size, "for the next request", "Top losses"))
        for key, words in (("enter", "Would be lost"), ("w", "Write it as"), ("y", "Resume it")):
            await user.press(key)
            await user.until(words)
            assert size in user.text
        assert 60 in rounds_in(user.screen.path)
        await user.press("enter")
        await user.until(lambda: "Written as " in user.text and size in user.text)


async def test_a_recommended_plan_can_be_written_at_once(tmp_path, config):
    async with viewing(two_tasks(tmp_path), config) as user:
        await user.press("c", "w")
        await user.until("Write it as a new session")
