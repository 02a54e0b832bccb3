"""What Claude Code's versions do differently, how it names models and folders, reads switches and words errors."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path

from inspector.transcript.formats.values import version_numbers

LARGE_WINDOW = 1_000_000
LARGE_WINDOW_SUFFIX = "[1m]"  # After a model's name, this selects the large window.
FAILED_COMPACTION = "Error during compaction"
# How the lines begin that the client puts around a summary.
SUMMARY_FRAME = (
    "This session is being continued from",
    "If you need specific details from before compaction",
    "Please continue the conversation from where",
    "Continue the conversation from where",
    "The messages after this summary are the most recent",
)
# Where an organisation puts the settings that users cannot override.
MANAGED_FOLDER = Path(
    {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}.get(
        sys.platform, "/etc/claude-code"
    )
)
_LAST_TO_COMPACT_EARLY = [2, 1, 20]
_FIRST_SEEN_TO_WAIT_FOR_REFUSAL = [2, 1, 358]
# When a request for a summary fails, some versions save the error message as if it were the summary.
# These are its exact words, and not `refusals.USAGE_LIMIT`, because a real summary may well speak of a rate limit.
_ERROR_NOTICE = re.compile(
    r"^(?:Summary: *)?("
    r"[^\n|]{0,80}limit[^\n|]{0,40}\|\d{9,13}"
    r"|(?:Claude (?:AI )?)?(?:usage|rate|session|weekly|\d+-hour) limit (?:reached|exceeded)"
    r"|You(?:'ve|’ve| have) (?:hit|reached) your [^\n]{0,30}limit|You're out of extra usage"
    r"|API Error(?::| \()|Error: \d{3}\b|Prompt is too long|Credit balance is too low|Invalid API key|Request timed out"
    r")[^\n]*",
    re.IGNORECASE | re.MULTILINE,
)
_OWN_FILE = re.compile(r"[/\\]\.claude[/\\](?:plans|projects)[/\\]")

_PLACEHOLDER = re.compile(
    r"<system-reminder>(?s:.*?)</system-reminder>|</?(?:persisted-output|tool_use_error)>"
    r"|^(?:\((?:no content|\w+ completed with no output)\)|No response requested\.|Tool ran without output or errors"
    r"|\[(?:Request interrupted by user|Tool result missing|Tool (?:call|use) interrupted)[^\n]*\]"
    r"|Output too large \([^\n]*|Preview \(first [^\n]*|Shell cwd was reset to [^\n]*"
    r"|Command running in background with ID: [^\n]*)$",
    re.MULTILINE,
)


def own_folder(env: Mapping[str, str], home: Path) -> Path:
    """Return the client's own folder, which is `~/.claude` unless the environment names another."""
    return Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude")


def settings_files(env: Mapping[str, str], home: Path, cwd: str = "") -> list[Path]:
    """Return the files that hold the client's settings for a working folder. A later one overrides an earlier one."""
    of_project = [Path(cwd, ".claude", name) for name in ("settings.json", "settings.local.json")] if cwd else []
    return [
        Path(env.get("CLAUDE_CONFIG_DIR") or home, ".claude.json"),
        own_folder(env, home) / "settings.json",
        *of_project,
        MANAGED_FOLDER / "managed-settings.json",
        *sorted(MANAGED_FOLDER.glob("managed-settings.d/[!.]*.json")),
    ]


def is_own_file(path: str) -> bool:
    """Return whether a path is among the client's plans or sessions."""
    return _OWN_FILE.search(path) is not None


def is_on(env: Mapping[str, str], name: str) -> bool:
    """Return whether the client takes this variable for a switch that is on."""
    return env.get(name, "").strip().lower() in ("1", "true", "yes", "on")


def without_large_window(model: str) -> str:
    """Return a model's name as the API knows it."""
    return model.removesuffix(LARGE_WINDOW_SUFFIX)


def compacts_early(version: str) -> bool:
    """Return whether that version auto-compacted earlier than today's does. An unknown version is taken not to."""
    numbers = version_numbers(version)
    return bool(numbers) and numbers <= _LAST_TO_COMPACT_EARLY


def may_wait_for_refusal(version: str) -> bool:
    """Return whether that version compacts some models only after the API has answered "prompt is too long"."""
    return version_numbers(version) >= _FIRST_SEEN_TO_WAIT_FOR_REFUSAL


def error_notice_in(summary: str) -> str:
    """Return the line of a summary that is a usage-limit notice or an API error, or "" if there is none."""
    match = _ERROR_NOTICE.search(summary)
    return match[0] if match else ""


def without_placeholders(text: str) -> str:
    """Return a reply or a tool's output without the lines and the reminders that the client put there itself."""
    return _PLACEHOLDER.sub("", text)
