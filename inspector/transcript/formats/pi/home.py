"""The folders and settings of pi, and of OpenClaw, which is built on pi but keeps its own."""

import re
from pathlib import Path

from inspector.config import Config
from inspector.transcript.formats.base import ClientLimits
from inspector.transcript.formats.client_files import file_inside, read_settings
from inspector.transcript.formats.pi.custom_models import custom_window
from inspector.transcript.formats.values import as_count, as_dict, as_text
from inspector.transcript.model import Record
from inspector.transcript.session_view import SessionView

OPENCLAW = "OpenClaw"
OPENCLAW_FORMAT = 4  # Only OpenClaw writes this version, and only since it keeps its sessions in a database.
# The reserve is how many tokens below the model's context window the client compacts.
_DEFAULT_RESERVE = 16_384
_OPENCLAW_LEAST_RESERVE = 20_000
# The windows in pi's own list of models that differ from inspector's defaults, by the start of "provider/model".
_WINDOWS = (
    ("anthropic/claude-opus-4-6", 1_000_000),
    ("anthropic/claude-sonnet-4-6", 1_000_000),
    ("openai-codex/gpt-5.3-codex-spark", 128_000),
    ("openai-codex/gpt-5.", 272_000),
    ("openai-codex/gpt-6.1-", 500_000),
    ("openai-codex/gpt-6.2-sol", 500_000),
)


def window_of(provider: str, model: str) -> int:
    """Return the context window that pi gives a model, or 0 if the default for that model applies."""
    full_name = f"{provider}/{model}"
    for prefix, window in _WINDOWS:
        if full_name.startswith(prefix):
            return window
    return 0


def pi_folder(config: Config) -> Path:
    """Return pi's own folder."""
    return _folder_from_env(config, "PI_CODING_AGENT_DIR") or config.home / ".pi" / "agent"


def openclaw_folder(config: Config) -> Path:
    """Return OpenClaw's own folder."""
    return _folder_from_env(config, "OPENCLAW_STATE_DIR") or config.home / ".openclaw"


def folders(config: Config) -> list[Path]:
    """Return the folders where pi and each of OpenClaw's agents keep their sessions."""
    usual = [pi_folder(config) / "sessions", *sorted(openclaw_folder(config).glob("agents/*/sessions"))]
    chosen = _folder_from_env(config, "PI_CODING_AGENT_SESSION_DIR")
    return [chosen, *usual] if chosen else usual


def project_folder(cwd: str, config: Config) -> Path:
    """Return the folder where pi keeps the sessions of a working folder."""
    if chosen := _folder_from_env(config, "PI_CODING_AGENT_SESSION_DIR"):
        return chosen
    without_root = cwd[1:] if cwd.startswith(("/", "\\")) else cwd
    name = re.sub(r"[/\\:\0]", "-", without_root)
    return pi_folder(config) / "sessions" / f"--{name}--"


def belongs_to_openclaw(path: Path, config: Config) -> bool:
    """Return whether a file or folder lies inside OpenClaw's own folder."""
    return path.resolve().is_relative_to(openclaw_folder(config).resolve())


def limits(session: SessionView, config: Config) -> ClientLimits:
    """Read when the session's client compacts from that client's settings."""
    if session.header.client == OPENCLAW or belongs_to_openclaw(session.path, config):
        settings = _openclaw_compaction_settings(config)
        least_reserve = as_count(settings.get("reserveTokensFloor", _OPENCLAW_LEAST_RESERVE))
        models = as_dict(read_settings(openclaw_folder(config) / "openclaw.json").get("models"))
    else:
        settings = _pi_compaction_settings(session.header.cwd, config)
        least_reserve = 0
        models = read_settings(pi_folder(config) / "models.json")
    reserve = max(as_count(settings.get("reserveTokens")) or _DEFAULT_RESERVE, least_reserve)
    window = custom_window(models, session.rounds[-1].model) if session.rounds else 0
    return ClientLimits(auto_compact=settings.get("enabled") is not False, window=window, auto_compact_headroom=reserve)


def _openclaw_compaction_settings(config: Config) -> Record:
    agents = as_dict(read_settings(openclaw_folder(config) / "openclaw.json").get("agents"))
    return as_dict(as_dict(agents.get("defaults")).get("compaction"))


def _pi_compaction_settings(cwd: str, config: Config) -> Record:
    settings = as_dict(read_settings(pi_folder(config) / "settings.json").get("compaction"))
    if cwd:  # A project's settings override the user's.
        settings |= as_dict(read_settings(Path(cwd, ".pi", "settings.json")).get("compaction"))
    return settings


def subagent_path(session: SessionView, session_key: str) -> Path | None:
    """Return a subagent's transcript, which OpenClaw's list beside the session names under its key, or None."""
    listing = as_dict(read_settings(session.path.parent / "sessions.json").get(session_key))
    return file_inside(session.path.parent, f"{as_text(listing.get('sessionId'))}.jsonl")


def _folder_from_env(config: Config, variable: str) -> Path | None:
    value = config.env.get(variable, "")
    if value == "~" or value.startswith("~/"):
        return config.home / value[2:]
    return Path(value) if value else None
