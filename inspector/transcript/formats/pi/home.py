"""The folders and settings of pi and OpenClaw."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.transcript.formats.base import ClientLimits, as_count, as_dict, as_text, read_settings
from inspector.transcript.formats.claude.home import inside

if TYPE_CHECKING:
    from inspector.config import Config
    from inspector.transcript.session import Session

OPENCLAW = "OpenClaw"
_RESERVE = 16_384
_OPENCLAW_LEAST_RESERVE = 20_000
# Where pi's own list of models gives another window than Claude Code does, or a model that it does not run.
_WINDOWS = (
    ("anthropic/claude-opus-4-6", 1_000_000),
    ("anthropic/claude-sonnet-4-6", 1_000_000),
    ("openai-codex/gpt-5.3-codex-spark", 128_000),
    ("openai-codex/gpt-5.", 272_000),
)


def window_of(provider: str, model: str) -> int:
    return next((window for prefix, window in _WINDOWS if f"{provider}/{model}".startswith(prefix)), 0)


def pi_folder(config: Config) -> Path:
    return _named_folder(config, "PI_CODING_AGENT_DIR") or config.home / ".pi" / "agent"


def openclaw_folder(config: Config) -> Path:
    return _named_folder(config, "OPENCLAW_STATE_DIR") or config.home / ".openclaw"


def folders(config: Config) -> list[Path]:
    chosen = _named_folder(config, "PI_CODING_AGENT_SESSION_DIR")
    agents = sorted(openclaw_folder(config).glob("agents/*/sessions"))
    return [*([chosen] if chosen else []), pi_folder(config) / "sessions", *agents]


def project_folder(cwd: str, config: Config) -> Path:
    name = re.sub(r"[/\\:\0]", "-", cwd[1:] if cwd.startswith(("/", "\\")) else cwd)
    return _named_folder(config, "PI_CODING_AGENT_SESSION_DIR") or pi_folder(config) / "sessions" / f"--{name}--"


def is_openclaw(session: Session, config: Config) -> bool:
    return session.header.client == OPENCLAW or session.path.resolve().is_relative_to(openclaw_folder(config).resolve())


def limits(session: Session, config: Config) -> ClientLimits:
    if is_openclaw(session, config):
        defaults = as_dict(
            as_dict(read_settings(openclaw_folder(config) / "openclaw.json").get("agents")).get("defaults")
        )
        settings = as_dict(defaults.get("compaction"))
        least = as_count(settings.get("reserveTokensFloor", _OPENCLAW_LEAST_RESERVE))
    else:
        files = [pi_folder(config) / "settings.json", Path(session.header.cwd, ".pi", "settings.json")]
        settings, least = {}, 0
        for file in files if session.header.cwd else files[:1]:
            settings |= as_dict(read_settings(file).get("compaction"))
    reserve = max(as_count(settings.get("reserveTokens")) or _RESERVE, least)
    return ClientLimits(auto_compact=settings.get("enabled") is not False, auto_compact_tokens=reserve)


def subagent_path(session: Session, key: str) -> Path | None:
    """OpenClaw's index, beside the session, names the file of each subagent."""
    listed = as_dict(read_settings(session.path.parent / "sessions.json").get(key))
    return inside(session.path.parent, f"{as_text(listed.get('sessionId'))}.jsonl")


def _named_folder(config: Config, variable: str) -> Path | None:
    named = config.env.get(variable, "")
    if named == "~" or named.startswith("~/"):
        return config.home / named[2:]
    return Path(named) if named else None
