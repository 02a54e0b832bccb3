"""Answers the requests of the plugin's JavaScript. `inspector.live.protocol` describes them.

Each kind of request imports only what it needs, because the band asks after every round.
"""

import json
from pathlib import Path
from typing import Any

import msgspec

from inspector.api.settings import load_config
from inspector.config import Config
from inspector.errors import BadInput
from inspector.live import presence, protocol, waiting_plan

OPENED_BY_CLIENT = "INSPECTOR_OPENED_BY_CLIENT"  # This variable is set for an app that `/inspect` opened.


def answer(data: bytes, config: Config | None = None) -> bytes:
    """Return the reply to one request, both as JSON. Raises `Refused` or `OSError` if there is none to give."""
    request, config = protocol.decode(data), config or load_config()
    reply: dict[str, Any] = {}
    match request:
        case protocol.Band():
            reply = _band(request, config)
        case protocol.Compact():
            reply = _compact(request, config)
        case protocol.Recall():
            reply = _recall(request, config)
        case protocol.Inspect():
            reply = _inspect(request, config)
        case protocol.Inspected():
            reply = _inspected(request, config)
    return json.dumps({"id": request.id, **reply}).encode()  # Unlike msgspec, `json` can write a lone surrogate.


def _band(request: protocol.Band, config: Config) -> dict[str, Any]:
    if not request.transcript:
        return {"band": None, "plan_file": ""}
    transcript, line = Path(request.transcript), None
    presence.announce(transcript, request.client, config)
    if request.is_shown and config.plugin.band:
        from inspector.live.band import band_line

        line = band_line(transcript, request.client, config)
    return {"band": msgspec.to_builtins(line), "plan_file": str(waiting_plan.path_of(transcript, config))}


def _compact(request: protocol.Compact, config: Config) -> dict[str, Any]:
    from inspector.api.saved_drafts import DraftSlot
    from inspector.live.compactor import Compactor

    saved = DraftSlot(Path(request.transcript), config).peek()
    reply = Compactor(request, config, saved.plan.pins if saved else ()).decide()
    return msgspec.structs.asdict(reply)


def _recall(request: protocol.Recall, config: Config) -> dict[str, Any]:
    from inspector.live.recall import recall
    from inspector.transcript.reader import open_session

    if not request.transcript:
        raise BadInput("this session keeps no transcript")
    return {"text": recall(open_session(Path(request.transcript)), config, request.query, request.round, request.page)}


def _inspect(request: protocol.Inspect, config: Config) -> dict[str, Any]:
    transcript = Path(request.transcript)
    plan_file = str(waiting_plan.path_of(transcript, config))
    if not transcript.is_file():
        return {"plan_file": plan_file, "say": "There is nothing to inspect yet: this session has no transcript."}
    presence.announce(transcript, request.client, config)
    return {"plan_file": plan_file, "arguments": ["-m", "inspector", str(transcript)], "env": {OPENED_BY_CLIENT: "1"}}


def _inspected(request: protocol.Inspected, config: Config) -> dict[str, Any]:
    from inspector.live import new_sessions

    transcript = Path(request.transcript)
    if waiting_plan.path_of(transcript, config).exists():
        return {"say": "Applying your plan."}
    if command := new_sessions.announced_since(transcript, request.opened_ms / 1000, config):
        return {"say": f"A new session was written. To go on in it, type {command}"}
    if request.exit_code:
        return {
            "say": f"The app ended with exit code {request.exit_code}. Run `inspector {transcript.stem}` to see why."
        }
    return {"say": "This session is unchanged."}
