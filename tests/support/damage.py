"""Ways to damage a Claude Code transcript. Each edits `lines` at the first place from `start` on that suits it.

Each returns the line that `check` must name, and the kind of fault.
"""

import base64
import json
import uuid

SVG = base64.b64encode(b'<svg xmlns="http://www.w3.org/2000/svg" width="10" height="10"></svg>').decode()
BAD_IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": SVG}}
NOTICE = "Claude AI usage limit reached|1755615600"


def encoded(record):
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


class Harm:
    def __init__(self, session, start=0.5):
        self.lines = [line + b"\n" for line in session.path.read_bytes().splitlines()]
        self.session = session
        messages = [entry for entry in session.chain if entry.blocks and not session.by_id[entry.id].piece]
        middle = int(len(messages) * start)
        self._places = [entry.line for entry in messages[middle:-3] + messages[2:middle][::-1]]

    def find(self, block_type):
        for line in self._places:
            content = self.get(line).get("message", {}).get("content")
            if isinstance(content, list) and len(content) == 1 and content[0]["type"] == block_type:
                return line, self.get(line)
        raise LookupError(block_type)

    def get(self, line):
        return json.loads(self.lines[line - 1])

    def put(self, line, *records):
        self.lines[line - 1 : line] = map(encoded, records)

    def splice(self, line, **changes):
        """A new record on the chain before that line."""
        record = self.get(line)
        envelope = {key: record[key] for key in ("parentUuid", "sessionId", "timestamp", "cwd", "isSidechain")}
        added = envelope | {"uuid": str(uuid.UUID(int=line, version=4))} | changes
        self.put(line, added, record | {"parentUuid": added["uuid"]})

    def first_of_reply(self):
        starts = {each.reply.lines[0].line for each in self.session.rounds}
        return next(line for line in self._places if line in starts)

    def dangling_parent(self):
        line = self.first_of_reply()
        self.put(line, self.get(line) | {"parentUuid": str(uuid.UUID(int=1))})
        return line, "dangling_parent"

    def parent_cycle(self):
        line = self.first_of_reply()
        self.put(line, self.get(line) | {"parentUuid": self.session.chain[-1].id})
        return line, "parent_cycle"

    def unknown_record(self):
        self.splice(line := self.first_of_reply(), type="hologram")
        return line, "unknown_record"

    def duplicate_uuid(self):
        line, record = self.find("tool_result")
        other = record | {"message": {"role": "user", "content": "TWIN keep this too"}, "parentUuid": record["uuid"]}
        self.put(line, record, other)
        return line + 1, "duplicate_uuid"

    def repeated_line(self):
        line, record = self.find("tool_use")
        self.put(line, record, record)
        return line + 1, "duplicate_uuid"

    def nul_bytes(self):
        line, _ = self.find("tool_result")
        self.lines[line - 1] = self.lines[line - 1].rstrip() + b"\0" * 9_000 + b"\n"
        self.lines.append(b"\0" * 140_000)
        return line, "nul_bytes"

    def joined_lines(self):
        line, _ = self.find("tool_use")
        self.lines[line - 1] = self.lines[line - 1].rstrip()
        return line, "joined_lines"

    def cut_call(self):
        line, _ = self.find("tool_use")
        self.lines[line - 1] = self.lines[line - 1][: len(self.lines[line - 1]) // 2]
        return line, "unreadable_line"

    def cut_result(self):
        line, _ = self.find("tool_result")
        self.lines[line - 1] = self.lines[line - 1][: len(self.lines[line - 1]) // 2] + b"\n"
        return line, "unreadable_line"

    def half_written_line(self):
        self.lines.append(self.lines[self.first_of_reply() - 1][:200])
        return len(self.lines), "half_written_line"

    def _remove(self, line):
        gone = json.loads(self.lines.pop(line - 1))
        old, new = (f'"parentUuid":"{gone[key]}"'.encode() for key in ("uuid", "parentUuid"))
        self.lines = [each.replace(old, new) for each in self.lines]

    def missing_result(self):
        line, _ = self.find("tool_result")
        entry = next(each for each in self.session.entries if each.line == line)
        self._remove(line)
        call = next(each for each in entry.reply.lines if each.blocks[0].call_id == entry.blocks[0].call_id)
        return call.line, "missing_result"

    def orphan_result(self):
        orphan = {"type": "tool_result", "tool_use_id": "toolu_nobody", "content": "lost"}
        self.splice(line := self.first_of_reply(), type="user", message={"role": "user", "content": [orphan]})
        return line, "orphan_result"

    def empty_text(self):
        line, record = self.find("tool_use")
        self.splice(line, type="assistant", message=record["message"] | {"content": [{"type": "text", "text": ""}]})
        return line, "empty_text"

    def empty_prompt(self):
        self.splice(line := self.first_of_reply(), type="user", message={"role": "user", "content": ""})
        return line, "empty_text"

    def lone_surrogate(self):
        line, record = self.find("tool_result")
        record["message"]["content"][0]["content"] = "cut \ud83d here"
        self.put(line, record)
        return line, "lone_surrogate"

    def bad_image(self):
        line, record = self.find("tool_result")
        record["message"]["content"][0]["content"] = [BAD_IMAGE]
        self.put(line, record)
        return line, "bad_image"

    def missing_message_id(self):
        line, record = self.find("tool_use")
        del record["message"]["id"]
        self.put(line, record)
        return line, "missing_message_id"

    def missing_uuid(self):
        line, record = self.find("tool_result")
        del record["uuid"]
        self.put(line, record)
        return line, "missing_uuid"

    def error_as_summary(self):
        line = max(entry.line for entry in self.session.summaries)
        self.put(line, self.get(line) | {"message": {"role": "user", "content": NOTICE}})
        return line, "error_as_summary"

    def boundary_without_metadata(self):
        record = self.get(line := self.session.compactions[-1].entry.line)
        del record["compactMetadata"]
        self.put(line, record)
        return line, "boundary_without_metadata"

    def lost_boundary(self):
        del self.lines[(line := self.session.compactions[-1].entry.line) - 1]
        return line, "dangling_parent"

    def unknown_kept(self):
        record = self.get(line := self.session.compactions[-1].entry.line)
        record["compactMetadata"]["preservedMessages"]["uuids"].append(str(uuid.UUID(int=1)))
        self.put(line, record)
        return line, "unknown_kept"


ANYWHERE = [
    *("dangling_parent", "parent_cycle", "unknown_record", "duplicate_uuid", "repeated_line", "nul_bytes"),
    *("joined_lines", "cut_call", "cut_result", "half_written_line", "missing_result", "orphan_result"),
    *("empty_text", "empty_prompt", "lone_surrogate", "bad_image", "missing_message_id", "missing_uuid"),
]
AT_A_COMPACTION = ["error_as_summary", "boundary_without_metadata", "lost_boundary"]
