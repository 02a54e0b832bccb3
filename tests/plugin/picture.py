"""Takes docs/plugin.png: the real Claude Code with the plugin, on a synthetic session and against the fake model.

INSPECTOR_TEST_NODE_MODULES=... python -m tests.plugin.picture
"""

import io
import json
import re
import sys
import uuid

from tests.support.real_clients import run_with_claude
from tests.support.sandbox import ROOT


def screen():
    """Runs in the sandbox, and returns the screen with its colours."""
    from inspector import api
    from inspector.transcript.discovery import samples_folder
    from tests.support.fake_api import Reply
    from tests.support.live_client import Model, OnScreen, sessions_folder

    api.install_plugin()
    session_id, sample = str(uuid.uuid4()), (samples_folder() / "four-thresholds.jsonl").read_bytes()
    sessions_folder().mkdir(parents=True)
    copy = re.sub(rb'("sessionId": ?")[^"]*', rb"\g<1>" + session_id.encode(), sample)
    (sessions_folder() / f"{session_id}.jsonl").write_bytes(copy)
    OnScreen.columns, OnScreen.lines = 100, 26
    with Model() as model, OnScreen(model, session_id, window=200_000) as client:
        for tokens, text in ((72_000, "I will check the tree first."), (74_000, "It is clean. Now the version.")):
            model.plan(Reply(text, tool="Bash", arguments={"command": "pwd"}, input_tokens=tokens))
        model.plan(Reply("All is ready, so the changelog is next.", input_tokens=76_000))
        client.say("Carry on with the release.")
        client.wait_for(r" 76K of 167K")
        return client.screen(colours=True)


def main():
    import resvg_py
    from rich.console import Console
    from rich.text import Text

    from tests.support.pictures import FONT

    console = Console(record=True, width=100, file=io.StringIO(), force_terminal=True)
    console.print(
        Text.from_ansi(run_with_claude(__spec__.name, "screen").rstrip().replace("⏸", "‖"))
    )  # The font lacks that sign.
    svg = re.sub(r"font-family: [^;]+;", f"font-family: {FONT};", console.export_svg(title="claude"))
    (ROOT / "docs/plugin.png").write_bytes(bytes(resvg_py.svg_to_bytes(svg_string=svg)))


if __name__ == "__main__":
    print(json.dumps(screen())) if sys.argv[1:] else main()
