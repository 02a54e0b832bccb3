"""Names the flag that goes with an error or a notice. The core names none, so it is looked up here by their code."""

from inspector.errors import Refused, describe_error
from inspector.notices import Notice

_ADVICE = {
    "nothing_asked": ": --all, --up-to N, --from N, --target TOKENS or another in --help",
    "notes_unused": "; --notes goes with --strategy session-memory, or with --plan",
    "model_unused": "; --model goes with --summarizer api or claude",
    "summary_empty": "; check the file given to --summary-file",
    "secrets_not_sent": "; add --redact-secrets",
    "no_api_key": "; a Claude subscription works only with --summarizer claude",
    "not_running": "; leave out --running to write a new session",
    "no_plugin": "; run `inspector install` and /reload-plugins, or leave out --running",
    "needs_output": "; give --output",
    "only_other_rounds": "; --list shows others, which --round brings back",
    "concurrent_write": "; run `inspector check`",
    "session_went_on": "; `inspector restore` brings back what was removed and keeps the new work",
}
_FLAGS_OF_NOTICES = {
    "unused_summary": "--summary-file",
    "unused_notes": "--notes",
    "unused_instructions": "--instructions",
    "unused_keep_recent": "--keep-recent",
    "memories_hold_secret": "`inspector memory forget ID` erases one",
    "sending_secrets": "--redact-secrets",
    "summary_kept": "give that file to --summary-file",
}


def describe_notice(notice: Notice) -> str:
    """Return the notice's text, followed by the flag that it is about."""
    flag = _FLAGS_OF_NOTICES.get(notice.code)
    return f"{notice.text} ({flag})" if flag else notice.text


def describe_with_advice(error: Refused | OSError | MemoryError) -> str:
    """Return one line that says what failed and, where a flag or a command helps, which one."""
    advice = _ADVICE.get(error.code, "") if isinstance(error, Refused) else ""
    return " ".join(describe_error(error).splitlines()) + advice
