"""Sessions that are stuck on an API error, and the API's rules that they break, written out apart from the product."""

import base64
import json
import re
import struct
import zlib

from tests.support.builder import Builder

MOST_BYTES = 32_000_000


def png(width=2, padding=0):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, 1, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(width + 1)))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"paDd", bytes(padding)) + pixels + chunk(b"IEND", b"")


def medium(data, media_type="image/png"):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return {"type": "image" if media_type.startswith("image") else "document", "source": source}


def server_call(call_id, name="web_search"):
    return {"type": "server_tool_use", "id": call_id, "name": name, "input": {}}


def server_result(call_id):
    return {"type": "web_search_tool_result", "tool_use_id": call_id, "content": []}


def fail(builder, error, times=2, **fields):
    """Prompts that each get this error, as Claude Code records it."""
    for attempt in range(times):
        builder.prompt(f"TRY-{attempt}")
        content = [{"type": "text", "text": error}]
        message = {"id": builder.uuid(), "role": "assistant", "model": "<synthetic>", "content": content}
        builder.add("assistant", message=message, isApiErrorMessage=True, **fields)
    return builder


def refusal(message):
    """An error as older clients record it. The message starts late, and so runs past what the index keeps."""
    return "API Error: 400 " + json.dumps(
        {
            "type": "error",
            "request_id": "req_" + "0" * 90,
            "error": {"type": "invalid_request_error", "message": message},
        }
    )


def started():
    builder = Builder()
    builder.prompt("FIRST")
    builder.tool("Bash", "SOUND-RESULT", command="ls")
    return builder


def foreign_ids():
    builder = started()
    for number in range(2):  # This provider counts from 0 in each reply.
        call = builder.call("Bash", command="ls") | {"id": "functions.Bash:0"}
        builder.reply(call)
        builder.result(call, f"KEPT-{number}")
    builder.reply("KEPT")
    return fail(builder, refusal("messages.3.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"))


def bad_tool_name():
    builder = started()
    builder.tool("Bash <arg_key>command", "KEPT")
    builder.reply("done")
    return fail(builder, refusal("messages.3.content.0.tool_use.name: String should match pattern '^[a-zA-Z0-9_-]+$'"))


def empty_error_result():
    builder = started()
    builder.tool("Bash", "", error=True, command="KEPT")
    return fail(builder, refusal("messages.4.content.0.tool_result: content cannot be empty if `is_error` is true"))


def stale_reference():
    builder = started()
    references = [{"type": "tool_reference", "tool_name": name} for name in ("mcp__gone__list", "mcp__gone__list_KEPT")]
    found = {"type": "tool_search_tool_search_result", "tool_references": references}
    result = {"type": "tool_search_tool_result", "tool_use_id": "srvtoolu_1", "content": found}
    builder.reply(server_call("srvtoolu_1", "tool_search_tool_regex"), result, "found")
    return fail(builder, "API Error: 400 Tool reference 'mcp__gone__list' not found in available tools")


def orphan_server_result():
    builder = started()
    builder.reply(server_result("srvtoolu_lost"), server_call("srvtoolu_KEPT"), server_result("srvtoolu_KEPT"), "done")
    return fail(builder, refusal("unexpected `tool_use_id` found in `web_search_tool_result` blocks: srvtoolu_lost."))


def foreign_server_tool():
    builder = started()
    builder.reply(server_call("call_1"), server_result("call_1"), "done")
    builder.prompt("more")
    builder.reply(server_call("srvtoolu_KEPT"), server_result("srvtoolu_KEPT"), "done")
    return fail(builder, refusal("messages.3.content.0.server_tool_use.id: String should match pattern '^srvtoolu_'"))


def false_pdf():
    builder = started()
    builder.tool("Read", [medium(b"<html>", "application/pdf"), {"type": "text", "text": "KEPT"}], file_path="a.pdf")
    details = refusal("messages.4.content.0.pdf.source.base64.data: The PDF specified was not valid.")
    return fail(builder, "The PDF file was not valid.", errorDetails=details)


def wide_image():
    builder = started()
    builder.tool("Read", [medium(png(width=9_000))], file_path="wide.png")
    builder.tool("Read", [medium(png())], file_path="KEPT.png")
    path = "messages.4.content.0.tool_result.content.0.image.source.base64.data"
    return fail(builder, refusal(f"{path}: At least one of the image dimensions exceed max allowed size: 8000 pixels"))


def foreign_thinking():
    builder = started()
    builder.reply(builder.thinking() | {"signature": "FOREIGN"}, "KEPT")
    return fail(builder, refusal("messages.3.content.0: Invalid `signature` in `thinking` block"))


def many_images(count=12):
    """Each image takes 3.1 MB in a request."""
    builder = started()
    for number in range(count):
        builder.tool("Read", [medium(png(padding=2_330_000))], file_path=f"KEPT-{number}.png")
    return builder


def broken_rules(messages):
    """Returns the rules that these messages break, among those that the sessions above are stuck on."""
    rules = ["bytes"] if len(json.dumps(messages)) > MOST_BYTES else []
    for message in messages:
        blocks = message["content"] if isinstance(message["content"], list) else []
        inner = [part for block in blocks if isinstance(block.get("content"), list) for part in block["content"]]
        server_calls = set()
        for block in blocks + inner:
            kind = block["type"]
            data = base64.b64decode(block["source"]["data"][:32]) if "source" in block else b""
            if kind == "server_tool_use":
                server_calls.add(block["id"])
            checks = {
                "id": kind == "tool_use" and not re.fullmatch(r"[A-Za-z0-9_-]+", block["id"]),
                "name": kind == "tool_use" and not re.fullmatch(r"[A-Za-z0-9_-]+", block["name"]),
                "empty error": kind == "tool_result" and block.get("is_error") and not block["content"],
                "reference": '"mcp__gone__list"' in json.dumps(block.get("content")) if "search" in kind else False,
                "server id": kind == "server_tool_use" and not block["id"].startswith("srvtoolu_"),
                "server pair": kind.endswith("_tool_result") and block["tool_use_id"] not in server_calls,
                "pdf": kind == "document" and not data.startswith(b"%PDF"),
                "pixels": kind == "image" and int.from_bytes(data[16:20]) > 8_000,
                "signature": block.get("signature") == "FOREIGN",
            }
            rules += [rule for rule, is_broken in checks.items() if is_broken]
    return rules
