"""Synthetic transcripts of any size, with the line sizes and the mix of records that real ones have.

Real files hold about 15 KB a round: 2.1 assistant lines of 2 KB, 1.15 user lines of 7.5 KB (most of it in the copy for
the screen), 1.15 progress lines of 1.2 KB, and 0.45 other lines. Here every round is live, which is the hardest case.
"""

import argparse
import base64
import inspect
import json

from tests.support.builder import Builder

CODE = inspect.getsource(argparse)
USAGE = {
    "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 500},
    "service_tier": "standard",
    "inference_geo": "not_available",
}


class Grower(Builder):
    """`scale` shrinks the texts, for very many rounds in a small file."""

    def __init__(self, seed=0, scale=1.0):
        super().__init__(seed)
        self.rounds, self.scale = 0, scale

    def text(self, median, spread=1.2):
        size = min(int(median * self.scale * self.random.lognormvariate(0, spread)) + 1, len(CODE) // 2)
        start = self.random.randrange(len(CODE) - size)
        return CODE[start : start + size]

    def add(self, type, **fields):
        more = {"gitBranch": "main", "slug": "synthetic-benchmark-session"}
        if type == "assistant":
            more["requestId"] = fields["message"]["id"].replace("msg_", "req_")  # All lines of a reply share it.
            fields["message"] |= {"type": "message", "stop_reason": None, "stop_sequence": None}
        return super().add(type, **fields, **more)

    def next_round(self, marker=""):
        """Its lines, as bytes."""
        pick, self.rounds = self.random, self.rounds + 1
        if self.rounds % 14 == 1:
            self.note("file-history-snapshot", messageId=self.uuid(), snapshot={"files": self.text(500)})
            self.prompt(f"Task {self.rounds}: {self.text(120)}")
        path = f"{self.cwd}/src/part_{pick.randrange(30)}/module_{pick.randrange(12)}.py"
        tool = "Bash" if marker else pick.choices(["Bash", "Edit", "Read", "Grep"], [44, 24, 20, 12])[0]
        result = self.text(2_600 if tool == "Read" else 450)
        shown = {"stdout": result, "stderr": "", "interrupted": False}
        if tool == "Edit":
            call = self.call(tool, file_path=path, old_string=self.text(300), new_string=self.text(400))
            result = f"The file {path} has been updated."
            shown = {"filePath": path, "originalFile": self.text(10_500), "structuredPatch": self.text(700).split("\n")}
        elif tool == "Read":
            call, shown = (
                self.call(tool, file_path=path),
                {"type": "text", "file": {"filePath": path, "content": result}},
            )
        else:
            call = self.call(
                tool, **{"command" if tool == "Bash" else "pattern": marker or f"make check_{self.rounds}"}
            )
        signature = base64.b64encode(pick.randbytes(len(self.text(700, 0.9)))).decode()
        blocks = [{"type": "thinking", "thinking": self.text(350), "signature": signature}] * (pick.random() < 0.64)
        self.reply(*blocks, *[f"Next: {self.text(150)}"] * (pick.random() < 0.45), call, usage=USAGE)
        for _ in range(1 + (pick.random() < 0.15)):
            self.add("progress", data={"type": "hook_progress", "command": self.text(350)}, toolUseID=call["id"])
        self.result(call, result, error=pick.random() < 0.04, toolUseResult=shown)
        if pick.random() < 0.3:
            self.add("system", subtype="stop_hook_summary", hookInfos=[{"command": self.text(150)}])
        lines = [json.dumps(each, separators=(",", ":"), ensure_ascii=False) + "\n" for each in self.records]
        self.records.clear()
        return "".join(lines).encode()


def grow(path, megabytes=None, rounds=None, **options):
    """Writes the file, and returns the grower so that more can be appended."""
    grower = Grower(**options)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        while grower.rounds < rounds if rounds else file.tell() < megabytes * 10**6:
            file.write(grower.next_round())
    return grower
