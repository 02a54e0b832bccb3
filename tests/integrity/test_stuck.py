"""A session that ends on API errors is never called healthy, and is freed where a block is at fault."""

import json
import os
import struct
from itertools import groupby

import pytest

import inspector
from inspector.errors import NothingToDo, Refused
from inspector.integrity.check import find_faults
from inspector.live.band import band_line
from inspector.transcript.formats import images
from inspector.transcript.reader import open_session
from inspector.ui.screens.sessions import SessionsScreen
from tests.support import stuck
from tests.support.app_driver import using, viewing
from tests.support.builder import Builder
from tests.support.real_clients import needs_clients, resume
from tests.support.repairs import faults, live_text, mend, opened
from tests.support.stuck import broken_rules, fail, medium, png, refusal, started

STUCK_ON = {
    stuck.foreign_ids: "bad_call_id",
    stuck.bad_tool_name: "bad_tool_name",
    stuck.empty_error_result: "empty_error_result",
    stuck.stale_reference: "stale_tool_reference",
    stuck.orphan_server_result: "orphan_server_result",
    stuck.foreign_server_tool: "refused_server_tool",
    stuck.false_pdf: "bad_image",
    stuck.wide_image: "refused_media",
    stuck.foreign_thinking: "refused_thinking",
}
TOO_LARGE = 'API Error: 413 {"error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}'


def live_messages(session):
    """The live messages, with the lines of each reply joined."""
    entries = [entry for item in session.live for entry in item.entries if entry.role != "unsent"]
    messages = [record["message"] for _, record in session.records(entries) if "message" in record]
    joined = []
    for reply_id, run in groupby(messages, lambda message: message.get("id")):
        same_id = list(run)
        joined += [{"content": [block for each in same_id for block in each["content"]]}] if reply_id else same_id
    return joined


def media_count(session):
    return sum(len(block.images) for item in session.live for block in item.blocks)


def compacted(path, config, **options):
    session = inspector.open(path, config)
    draft = session.prepare(inspector.CompactOptions(**options))
    return open_session(session.write(draft).output), draft


@pytest.mark.parametrize("make", STUCK_ON)
def test_the_block_that_an_error_is_about_is_mended_by_a_repair_and_by_a_compaction(tmp_path, config, make):
    session = make().open(tmp_path)
    reported = next(fault for fault in find_faults(session) if fault.kind == STUCK_ON[make])
    assert reported.severity == "error" and reported.repairable and "stuck on “" in reported.message
    assert broken_rules(live_messages(session))
    kept_count = json.dumps(live_messages(session)).count("KEPT")

    for written in (mend(session, config)[0], compacted(session.path, config, up_to=2)[0]):
        messages = live_messages(written)
        assert (faults(written), broken_rules(messages)) == ([], [])
        assert json.dumps(messages).count("KEPT") >= kept_count > 0
        assert "TRY-1" in live_text(written)


@needs_clients
@pytest.mark.parametrize(
    "make", [stuck.foreign_ids, stuck.stale_reference, stuck.orphan_server_result, stuck.false_pdf, stuck.wide_image]
)
def test_the_real_client_sends_the_refused_block_until_the_repair(tmp_path, config, make):
    session = make().open(tmp_path)
    assert broken_rules(json.loads(resume(session.path).sent))
    resumed = resume(mend(session, config)[0].path)
    assert (resumed.problems, broken_rules(json.loads(resumed.sent))) == ([], [])
    assert "KEPT" in resumed.sent and "TRY-1" in resumed.sent


def test_an_error_that_leads_to_no_block_is_quoted_and_nothing_is_written(tmp_path, cli):
    path = fail(started(), refusal("The frobnicator \x1b[2J is out of range")).write(tmp_path)
    checked, repaired = cli("check", path), cli("repair", path)
    assert (checked.code, repaired.code) == (1, 1)
    assert "stuck on “API Error: 400 The frobnicator" in checked.out and "\x1b" not in checked.out
    assert "writes a mended copy" not in checked.out and "frobnicator" in repaired.err
    assert "stuck on" in cli("status", path).err


def test_a_stuck_session_has_its_other_faults_repaired_and_stays_stuck(tmp_path, config):
    lines = fail(started(), "Prompt is too long").lines()
    lines[0] = lines[0].rstrip()
    session = inspector.open(opened(tmp_path, lines).path, config)
    result = session.repair()
    assert [fault.kind for fault in inspector.open(result.output, config).check().faults] == ["stuck"]
    assert any("Prompt is too long" in notice.text and "Compact" in notice.text for notice in result.notices)
    assert faults(compacted(result.output, config, all=True)[0]) == []


def test_an_outage_is_a_note_but_does_not_hide_an_earlier_refusal(tmp_path, config):
    outage = 'API Error: 529 {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}'
    session = fail(started(), outage, times=3).open(tmp_path / "outage")
    assert faults(session) == [("failed_request", 9, "note")]
    with pytest.raises(NothingToDo):
        inspector.open(session.path, config).repair()
    assert faults(fail(stuck.stale_reference(), outage).open(tmp_path)) == [("stale_tool_reference", 5, "error")]


def test_errors_that_a_reply_or_a_rewind_has_followed_are_no_fault(tmp_path):
    answered = stuck.stale_reference()
    answered.reply("The tool is back.")
    rewound = started()
    fork = rewound.leaf
    fail(rewound, "Prompt is too long").leaf = fork
    rewound.prompt("less")
    assert faults(answered.open(tmp_path / "a")) == faults(rewound.open(tmp_path / "b")) == []


def test_the_reply_that_the_client_makes_up_on_a_resume_is_no_answer(tmp_path):
    builder = stuck.stale_reference()
    made_up = {"id": "x", "model": "<synthetic>", "content": [{"type": "text", "text": "No response requested."}]}
    builder.add("assistant", message=made_up)
    assert faults(builder.open(tmp_path)) == [("stale_tool_reference", 5, "error")]


def test_foreign_ids_are_one_note_until_the_api_refuses_them(tmp_path):
    builder = Builder(model="kimi-k2")
    builder.prompt("go")
    for number in range(3):
        builder.reply(call := builder.call("Bash", command="ls") | {"id": f"functions.Bash:{number}"})
        builder.result(call)
    [fault] = find_faults(builder.open(tmp_path))
    assert (fault.kind, fault.severity) == ("bad_call_id", "note") and "first of 3" in fault.message


def test_a_note_becomes_an_error_when_the_api_has_refused_it(tmp_path, config):
    builder = started()
    builder.tool("Bash", "half \ud83d", command="cat")
    session = fail(builder, refusal("The request body is not valid JSON: no low surrogate in string")).open(tmp_path)
    assert faults(session) == [("lone_surrogate", 5, "error")]
    assert "half \ufffd" in live_text(mend(session, config)[0])


@pytest.mark.parametrize(
    ("error", "left"),
    [
        (refusal("Could not process image"), 2),  # the image that was accepted before, and the PDF
        ("PDF is password protected. Please double press esc to edit your message and try again.", 2),
        ("API Error: 400 this model does not support image input", 1),
        ("API Error: 502 <html><img alt='image'>The document has moved</html>", 3),
    ],
)
def test_only_the_media_that_fit_the_error_go(tmp_path, config, error, left):
    builder = started()
    builder.tool("Read", [medium(png())], file_path="old.png")
    builder.reply("seen")
    builder.prompt([medium(png()), medium(b"%PDF-1.7", "application/pdf")])
    session = inspector.open(fail(builder, error).write(tmp_path), config)
    assert media_count(open_session(session.repair(tmp_path / "mended.jsonl").output)) == left


def test_the_size_of_a_jpeg_is_found_behind_its_metadata():
    metadata = b"\xff\xe1" + struct.pack(">H", 5_002) + bytes(5_000)
    jpeg = b"\xff\xd8" + metadata + b"\xff\xc2" + struct.pack(">HBHH", 17, 8, 600, 2_400) + bytes(12)
    assert images.describe(medium(jpeg)["source"]["data"]).longest_side == 2_400


def test_too_many_bytes(tmp_path, config, cli):
    path = fail(stuck.many_images(), TOO_LARGE).write(tmp_path)
    checked, status = cli("check", path), cli("status", path)
    assert checked.code == 1
    for said in (checked.out, status.err):
        assert "37.3 MB" in said and "--clear-images" in said

    repaired, _ = mend(open_session(path), config)
    assert media_count(repaired) == 7 and broken_rules(live_messages(repaired)) == []  # 7 × 3.1 MB fit in 24 MB.
    assert repaired.live_items[13].entries[1].blocks[0].images  # The newest stays.
    cleared, draft = compacted(path, config, clear_images=True)
    assert faults(cleared) == [] and "request_bytes" not in [notice.code for notice in draft.notices]
    still_large, draft = compacted(path, config, up_to=2)
    assert media_count(still_large) == 12 and "request_bytes" in [notice.code for notice in draft.notices]


def test_clearing_images_is_advised_only_where_it_would_help(tmp_path, cli):
    of_text = Builder()
    of_text.prompt("go")
    of_text.tool("Bash", "0123456789" * 2_700_000, command="cat log")
    for built, advises_it in ((of_text, False), (stuck.many_images(9), True)):
        path = built.write(tmp_path / f"{advises_it}.jsonl")
        for said in (cli("status", path).err, cli("check", path).out):
            assert "at most 32 MB" in said and ("--clear-images" in said) is advises_it


@pytest.mark.parametrize(("count", "severity"), [(9, "note"), (11, "error")])
def test_bytes_are_reported_before_the_api_refuses_them(tmp_path, count, severity):
    [fault] = find_faults(stuck.many_images(count).open(tmp_path))
    assert (fault.kind, fault.severity) == ("request_too_large", severity)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: stuck.many_images(11), "34.2 MB, over the API's 32 MB"),
        (lambda: fail(started(), TOO_LARGE, times=2), "refused for too many bytes"),
        (lambda: fail(started(), refusal("Something is wrong."), times=3), "the API refused the last 3 requests"),
    ],
)
async def test_a_stuck_session_with_few_tokens_does_not_look_healthy(tmp_path, config, cli, make, reason):
    path = make().write(tmp_path)
    status = cli("status", path, "--json").json
    assert (status["level"], status["stuck"], status["stuck_reason"]) == ("ok", True, reason)
    assert f"tokens, stuck; {reason}\n" in cli("status", path).out
    assert cli("status", path, "--line").out.endswith(f"% stuck · {reason}\n")
    band = band_line(path, None, config)
    assert (band.colour, band.text.split()[-1]) == ("error", "stuck")
    async with viewing(path, config, (80, 24)) as user:
        assert f"stuck: {reason}" in user.text and "room left" not in user.text
    for _ in ("from the file", "from the cache"):
        os.utime(path, (0, 1_000))
        async with using(config, lambda: SessionsScreen([tmp_path], config, tmp_path), (80, 24)) as user:
            await user.until(lambda: f"stuck: {reason}" in user.text)
            assert "room left" not in user.text
            await user.press("slash", *"stuck")
            assert f"stuck: {reason}" in user.text


@pytest.mark.parametrize(
    ("error", "times", "is_stuck"),
    [
        (TOO_LARGE, 1, False),
        ("Prompt is too long", 1, False),
        ("Prompt is too long", 2, True),
        (refusal("messages.1.content.0: Invalid `signature` in `thinking` block"), 1, True),
    ],
)
def test_status_its_warning_and_check_agree_on_what_is_stuck(tmp_path, cli, error, times, is_stuck):
    session = Builder()
    session.prompt("go")
    session.reply(session.thinking(), "Hello.")
    path = fail(session, error, times=times).write(tmp_path)
    status = cli("status", path, "--json")
    assert (status.json["stuck"], "is stuck" in status.err, "is stuck" in cli("check", path).out) == (is_stuck,) * 3


async def test_a_request_over_the_limit_is_pointed_out_even_if_such_a_one_was_answered(tmp_path, config, cli):
    path, note = stuck.many_images(12).write(tmp_path), "37.3 MB, over the API's 32 MB"
    status = cli("status", path, "--json").json
    assert (status["level"], status["stuck"], status["oversize_note"]) == ("ok", False, note)
    assert f"tokens, oversize; {note}\n" in cli("status", path).out
    assert cli("status", path, "--line").out.endswith(f"% oversize · {note}\n")
    assert band_line(path, None, config).text.endswith("oversize")
    async with viewing(path, config, (80, 24)) as user:
        assert f"oversize: {note}" in user.text and "room left" not in user.text


@pytest.mark.parametrize(
    "make",
    [
        lambda: stuck.many_images(9),
        lambda: fail(started(), refusal("Something is wrong."), times=1),
        lambda: fail(started(), "API Error: 529 Overloaded", times=3),
    ],
)
def test_a_session_that_may_go_on_is_not_called_stuck(tmp_path, cli, make):
    assert "% ok · " in cli("status", make().write(tmp_path), "--line").out


def test_a_gateways_lower_limit_is_taken_from_the_last_answer(tmp_path, config):
    builder = started()
    builder.tool("Read", [medium(png(padding=10_000))], file_path="small.png")
    builder.tool("Read", [medium(png(padding=900_000))], file_path="large.png")
    repaired, _ = mend(fail(builder, "Request too large (max 32MB).").open(tmp_path), config)
    assert broken_rules(live_messages(repaired)) == [] and len(json.dumps(live_messages(repaired))) < 20_000


def test_a_file_with_only_a_title_has_nothing_to_resume(tmp_path, config, cli):
    path = opened(tmp_path, [b'{"type":"summary","summary":"A title","leafUuid":"gone"}\n']).path
    checked = cli("check", path)
    assert checked.code == 1 and "nothing to resume" in checked.out and "nothing to resume" in cli("status", path).err
    assert inspector.open(path, config).status().context_tokens == 0
    with pytest.raises(Refused, match="nothing to resume"):
        inspector.open(path, config).repair()


def test_a_pi_session_is_freed_too(tmp_path, config):
    image = {"type": "image", "mimeType": "image/png", "data": medium(png())["source"]["data"]}
    failure = {"role": "assistant", "content": [], "stopReason": "error", "errorMessage": "400 Could not process image"}
    prompt = {"role": "user", "content": [{"type": "text", "text": "KEPT"}, image]}
    records = [{"type": "session", "version": 3, "id": Builder().session_id, "cwd": "/app"}]
    for number, message in enumerate([prompt, failure, {"role": "user", "content": "again"}, failure], 1):
        parent = f"{number - 1:08}" if number > 1 else None
        records.append({"type": "message", "id": f"{number:08}", "parentId": parent, "message": message})
    session = opened(tmp_path, [json.dumps(record).encode() + b"\n" for record in records])
    assert faults(session) == [("refused_media", 2, "error")]
    repaired, _ = mend(session, config)
    assert media_count(repaired) == 0 and "KEPT" in live_text(repaired)
