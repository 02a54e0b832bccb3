import html
import random
import re
import tracemalloc

import pytest

import inspector
from inspector.errors import BadInput, NothingToDo, Refused
from tests.support.app_driver import viewing
from tests.support.builder import Builder, working_session
from tests.support.shared import corpus_files
from tests.support.synthetic_keys import in_settings, private_key, provider_key, provider_keys

KEY = provider_key("github_token")


@pytest.fixture(params=[".md", ".html"])
def exported(request, tmp_path, config):
    """Exports to either kind of file, and returns its text. `exported.result` is the last result."""

    def write(source, draft=None, **options):
        session = inspector.open(source.write(tmp_path), config) if isinstance(source, Builder) else source
        path = tmp_path / f"out-{len(list(tmp_path.iterdir()))}{request.param}"
        write.result = session.export_conversation(path, inspector.ExportOptions(**options), draft)
        text = path.read_text(encoding="utf-8")
        return html.unescape(text) if request.param == ".html" else re.sub(r"\\(\W|_)", r"\1", text)

    return write


def markers(text, word):
    return list(dict.fromkeys(int(number) for number in re.findall(rf"{word}-(\d+)", text)))


def compacted_session():
    session = working_session(4, size=100)
    session.compact("SUMMARY-1")
    session.prompt("PROMPT-2")
    session.tool("Edit", say="ROUND-5", file_path="/home/dev/app/a.py", old_string="same\nOLD", new_string="same\nNEW")
    session.reply("ROUND-6")
    session.prompt("PROMPT-3")
    return session


def test_by_default_it_holds_the_whole_conversation_without_thinking(exported):
    text = exported(compacted_session())
    assert markers(text, "ROUND") == [1, 2, 3, 4, 5, 6]
    assert markers(text, "PROMPT") == [1, 2, 3]
    assert markers(text, "FILE") == [1, 2, 3]
    assert text.index("ROUND-4") < text.index("Compacted automatically") < text.index("SUMMARY-1") < text.index("-OLD")
    assert "+NEW" in text
    assert "THINK" not in text
    assert len(re.findall(r'id="round-\d"|### Assistant, round \d', text)) == exported.result.rounds == 6


def test_the_options_choose_what_is_in_it(exported):
    session = compacted_session()
    assert markers(exported(session, thinking=True), "THINK") == [1, 2, 3]
    assert markers(exported(session, tool_output="none"), "FILE") == []
    live = exported(session, history=False)
    assert [markers(live, word) for word in ("SUMMARY", "ROUND", "PROMPT")] == [[1], [5, 6], [2, 3]]
    middle = exported(session, rounds=(3, 5))
    assert [markers(middle, word) for word in ("SUMMARY", "ROUND", "PROMPT")] == [[1], [3, 4, 5], [2]]
    end = exported(session, rounds=(5, 99))
    assert [markers(end, word) for word in ("SUMMARY", "ROUND", "PROMPT")] == [[], [5, 6], [2, 3]]


def test_long_output_is_shortened_unless_it_is_asked_for(exported):
    session = Builder()
    session.prompt("go")
    session.tool("Bash", "\n".join(f"LINE-{number}" for number in range(3_000)), command="make")
    short = exported(session)
    assert {0, 2_999} < set(markers(short, "LINE")) < set(range(1_000)) | set(range(2_500, 3_000))
    assert "characters left out" in short
    assert len(markers(exported(session, tool_output="full"), "LINE")) == 3_000


def test_a_rewind_is_marked(exported):
    session = working_session(2, size=100)
    fork = session.leaf
    session.prompt("first try")
    session.reply("TAKEN-BACK")
    session.leaf = fork
    session.prompt("second try")
    session.reply("done")
    assert re.search("TAKEN-BACK.*goes on from round 2.*second try", exported(session), re.DOTALL)
    assert "TAKEN-BACK" not in exported(session, history=False)


def test_every_planted_secret_is_masked_and_counted(exported):
    rng = random.Random(5)
    keys, settings, pem = provider_keys(rng), in_settings(rng), private_key(rng)
    session = Builder()
    session.prompt("\n\n".join(keys.values()))
    session.note("custom-title", customTitle=f"Rotate {keys['npm_token']}")
    for _, text, secret in settings:
        session.tool("Bash", text, command=f"echo {secret}", say=f"It is {secret}", think=secret)
    session.read("/home/dev/app/id_rsa", "\n".join(pem))
    session.tool("Edit", file_path=f"/tmp/{keys['groq_key']}", old_string=pem[2], new_string=keys["jwt"])
    secrets = {*keys.values(), *(secret for _, _, secret in settings)}

    text = exported(session, thinking=True)
    assert [secret for secret in (*secrets, *pem[1:-1]) if secret[-10:] in text] == []
    assert exported.result.secrets_masked == len(secrets) + 1
    assert f"Masked {len(secrets) + 1} likely secrets" in exported.result.notices[0].text
    kept = exported(session, keep_secrets=True)
    assert all(key in kept for key in keys.values())


def test_a_password_is_masked_where_only_another_round_gives_it_away(exported):
    session = Builder()
    session.prompt("look")
    session.tool("Bash", "DB_PASSWORD=qv7Tz!r2Lw", command="cat .env")
    session.reply("Log in with qv7Tz!r2Lw now.")
    assert "Log in with [masked] now." in exported(session, rounds=(2, 2))


@pytest.mark.parametrize("options", [{}, {"keep_secrets": True, "redact": (KEY,)}])
def test_no_cut_leaves_a_part_of_a_secret(exported, options):
    session = Builder()
    session.prompt(f"{'t' * 75} {KEY}")
    for before in (*range(105, 200, 7), 2_980, 2_990):
        text = f"{'w' * before} {KEY} {'z' * 5_000}"
        session.tool("Bash", text, command=text)
        session.tool("Grep", pattern=text)
        session.prompt(f"<command-name>/fix</command-name><command-args>{text}</command-args>")
        session.prompt(f"<bash-input>{text}</bash-input>")
    session.tool("Bash", f"{KEY[:20]}\x1b[0m{KEY[20:]}", command="coloured")
    session.compact(f"The user gave {KEY[:11]}… and later …{KEY[-14:]}")
    text = exported(session, **options)
    assert [piece for start in range(len(KEY) - 5) if (piece := KEY[start : start + 6]) in text] == []


def test_it_follows_a_plan(exported, tmp_path, config):
    builder = working_session(8, size=400)
    builder.prompt("Ask ACME-CORP")
    session = inspector.open(builder.write(tmp_path), config)
    editor = inspector.PlanEditor(session)
    editor.mark([1, 4], "drop")
    editor.mark([2], "summarise")
    editor.toggle_results([5])
    [reply] = [ref for key, ref, block, _ in session.workspace.context.blocks() if key == 6 and block.kind == "text"]
    editor.edit_block(6, reply, f"REWRITTEN {KEY}")
    editor.redact("ACME-CORP")
    draft = editor.preview().draft().with_summary("MY-SUMMARY of ACME-CORP")

    text = exported(session, draft)
    assert markers(text, "ROUND") == [3, 5, 7, 8]
    assert markers(text, "FILE") == [3, 6, 7]
    assert markers(text, "PROMPT") == []  # It would also be the title.
    expected = ["Left out: round 1", "MY-SUMMARY of [redacted]", "Left out: round 4", "REWRITTEN [masked]"]
    assert sorted(expected, key=text.index) == expected
    assert "Ask [redacted]" in text
    assert "MY-SUMMARY" not in exported(session, draft, rounds=(3, 8))


def test_history_joins_a_plan_that_does_more_than_redact_only_on_request(exported, tmp_path, config):
    session = inspector.open(compacted_session().write(tmp_path), config)
    editor = inspector.PlanEditor(session)
    editor.redact("ROUND-2")
    assert markers(exported(session, editor.preview().draft()), "ROUND") == [1, 3, 4, 5, 6]
    editor.reset()
    editor.mark([5], "drop")
    draft = editor.preview().draft()
    assert markers(exported(session, draft), "ROUND") == [6]
    assert markers(exported(session, draft, history=True), "ROUND") == [1, 2, 3, 4, 6]


def test_refusals_write_nothing(exported, tmp_path):
    session = compacted_session()
    with pytest.raises(BadInput, match="no round 7"):
        exported(session, rounds=(7, 9))
    with pytest.raises(BadInput, match="nothing is left of rounds 1–2"):
        exported(session, rounds=(1, 2), history=False)
    with pytest.raises(NothingToDo, match="nowhere"):
        exported(session, redact=("mistyped",))
    assert [path.suffix for path in tmp_path.iterdir() if path.is_file()] == [".jsonl"]


def test_the_text_is_streamed(tmp_path, config):
    session = inspector.open(working_session(140, size=20_000).write(tmp_path), config)
    session.export_conversation(tmp_path / "warm.html", inspector.ExportOptions(rounds=(1, 1)))
    tracemalloc.start()
    result = session.export_conversation(tmp_path / "all.html", inspector.ExportOptions(tool_output="full"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.output.stat().st_size / 2


def test_the_command(cli, tmp_path, config):
    builder = working_session(3, size=100)
    builder.reply(KEY)
    path = str(builder.write(tmp_path))
    markdown, page = tmp_path / "talk.md", tmp_path / "talk.html"
    assert "Masked 1 likely secret." in cli("export", path, str(markdown)).err
    assert "needs a .md file" in cli("export", path, str(page), "--thinking").err
    assert "must end in .md or .html" in cli("export", path, str(tmp_path / "a.svg"), "--conversation").err
    assert cli("export", path, str(page), "--conversation", "--rounds", "2", "--thinking").code == 0
    assert markers(page.read_text(encoding="utf-8"), "THINK") == [2]
    before = markdown.read_bytes()
    with pytest.raises(Refused, match="already exists"):
        inspector.open(path, config).export_conversation(markdown)
    assert markdown.read_bytes() == before


async def test_the_app_exports_the_plan_with_the_chosen_settings(tmp_path, config):
    output = tmp_path / "curated.md"
    async with viewing(working_session(6, size=100).write(tmp_path), config) as user:
        user.screen.state.editor.mark([1, 2], "summarise")
        user.screen.state.editor.mark([4], "drop")
        await user.press("E", "down", "enter")
        assert "follows your plan" in user.text
        await user.press("down", "down", "down", "enter", "home", "enter")
        await user.answer(str(output))
        assert "Found no secret" in user.told
    text = output.read_text(encoding="utf-8")
    summary, _, rest = text.partition("### Assistant, round 3")
    assert "Summary of rounds 1–2" in summary
    assert "make the retry path idempotent" in summary
    assert markers(rest, "THINK") == [3, 5]


async def test_the_app_follows_a_plan_that_only_redacts(tmp_path, config):
    async with viewing(working_session(2, size=100).write(tmp_path), config) as user:
        user.screen.state.editor.redact("retry path")
        await user.press("E", "enter", "enter")
        await user.answer(str(tmp_path / "a.html"))
    text = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "make the [redacted] idempotent" in text
    assert "retry path" not in text


@pytest.mark.parametrize("path", corpus_files())
def test_real_transcripts_have_an_anchor_for_every_round(path, tmp_path, config):
    session = inspector.open(path, config)
    text = session.export_conversation(tmp_path / "a.html").output.read_text(encoding="utf-8")
    anchors = [int(number) for number in re.findall(r'<section id="round-(\d+)"', text)]
    assert anchors == list(range(1, len(session.rounds()) + 1))


IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo="}}
PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0x"}}


@pytest.mark.parametrize("tool_output", ["none", "short", "full"])
def test_it_says_in_place_where_an_image_or_a_subagents_conversation_is_left_out(exported, tool_output):
    session = Builder()
    session.prompt([{"type": "text", "text": "STEP-1"}, IMAGE, PDF])
    session.tool("Screenshot", [IMAGE, IMAGE, PDF], say="STEP-2", error=True)
    session.queued([IMAGE])
    session.tool("Task", "It is fine.", say="STEP-3", description="Look around")
    session.tool("Skill", "Done.", say="STEP-4", shown={"agentId": "a1"}, skill="review")
    session.tool("Agent", "The user doesn't want to proceed.", say="STEP-5", error=True, description="Refused")
    session.reply(session.call("Agent", description="Still running"), "STEP-6")
    text = re.sub(r"(?s:<head>.*</h1>)|<nav>.*</nav>|^# .*", "", exported(session, tool_output=tool_output))
    text = re.sub(r"<[^>]*>|[*·]", "", text)
    subagent = "Not exported: the subagent's own conversation."
    remarks = re.findall(r"STEP-\d|Not exported: [^.]*\.|(?:Image|Document)(?=[^.]{0,20}?not exported)", text)
    assert remarks == [
        *("STEP-1", "Image", "Document", "STEP-2", "Not exported: 2 images and 1 document.", "Image"),
        *("STEP-3", subagent, "STEP-4", subagent, "STEP-5", subagent, "STEP-6"),
    ]


def test_content_of_an_unknown_type_is_left_out_and_its_place_is_marked(exported):
    hologram = {"type": "hologram", "title": "PRIVATE-1", "parts": [{"text": "PRIVATE-2"}]}
    session = Builder()
    session.prompt([hologram, {"type": "whisper", "text": "PRIVATE-3"}])
    session.tool("Scan", [{"type": "text", "text": "found"}, hologram])
    session.reply(hologram)
    text = exported(session)
    assert text.count("Not exported: content of an unknown type.") == 3
    assert text.count("Not exported: the result, which holds content of an unknown type.") == 1
    assert "PRIVATE" not in text
