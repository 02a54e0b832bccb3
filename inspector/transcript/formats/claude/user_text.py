"""Tells what the user typed from what Claude Code put on the user's side of the conversation.

The client marks its own texts with tags, such as `<command-name>` or `<system-reminder>`. A user can type something
that merely begins like one, or can quote one. So a text is the client's only if it has the client's exact form.
"""

import re

INTERRUPTED = "[Request interrupted by user"  # how the client's notice of an interruption begins
SKILL_START = "Base directory for this skill: "  # opens the instructions of a skill that was invoked
TASK_NOTIFICATION = "<task-notification>"

_INTERRUPTION = re.compile(r"\[Request interrupted by user[^\]\n]*\]")
_OPENING_TAG = re.compile(r"<([a-z-]+)>")
_COMMAND_TAGS = ("command-name", "command-message", "bash-input")
_OUTPUT_TAGS = ("local-command-stdout", "local-command-stderr", "local-command-caveat", "bash-stdout", "bash-stderr")
_COMMAND_PART = re.compile(r"<(?:command-name|command-args|bash-input)>([^<]*)")
_LINE_AFTER_NOTIFICATION = re.compile(r"\n+(?:Read the output file|Full transcript)[^\n]*")
_WRAPPER_TAGS = ("system-reminder", "ide_opened_file", "ide_selection")
# Another agent's message, perhaps after one line that announces it.
_AGENT_MESSAGE = re.compile(r'(?:[^\n]{0,200}:\n+)?<teammate-message teammate_id="(?P<sender>[^"]*)"[^>]*>')
_AGENT_MESSAGE_END = "</teammate-message>"


def typed_text(text: str) -> str:
    """Return a prompt without the tagged sections, such as reminders, that the client puts before and after it."""
    text = text.strip()
    while True:
        shorter = _without_trailing_wrapper(_without_leading_wrapper(text))
        if shorter == text:
            return text
        text = shorter


def _without_leading_wrapper(text: str) -> str:
    for tag in _WRAPPER_TAGS:
        if text.startswith(f"<{tag}>"):
            _, closing, rest = text.partition(f"</{tag}>")
            if closing and not rest.startswith(" "):  # With a space, the user's own sentence goes on from a quotation.
                return rest.lstrip()
    return text


def _without_trailing_wrapper(text: str) -> str:
    for tag in _WRAPPER_TAGS:
        if text.endswith(f"</{tag}>"):
            before, opening, _ = text.rpartition(f"<{tag}>")
            is_quoted = before.endswith(" ") or before.rstrip().endswith(":")
            if opening and not is_quoted:
                return before.rstrip()
    return text


def command_in(text: str) -> str | None:
    """Return the slash command or shell escape that this text records, or None if it records none."""
    if not _is_made_of_tags(text, _COMMAND_TAGS):
        return None
    return " ".join(_COMMAND_PART.findall(text)).strip()


def is_notice(text: str) -> bool:
    """Return whether the text is the client's report of an interruption, of a command's output or of a task's end."""
    if is_interruption(text) or _is_made_of_tags(text, _OUTPUT_TAGS):
        return True
    opening = _OPENING_TAG.match(text)
    if opening is None or not opening[1].endswith("-notification"):
        return False
    _, closing, rest = text.rpartition(f"</{opening[1]}>")
    return bool(closing) and (not rest or _LINE_AFTER_NOTIFICATION.fullmatch(rest) is not None)


def is_interruption(text: str) -> bool:
    """Return whether the whole text is the marker that the client leaves when the user interrupts."""
    return _INTERRUPTION.fullmatch(text) is not None


def agent_message_in(text: str) -> tuple[str, str] | None:
    """Return the sender and the words of another agent's message, or None if the text is no such message."""
    opening = _AGENT_MESSAGE.match(text)
    if opening is None or _AGENT_MESSAGE_END not in text:
        return None
    return opening["sender"], text[opening.end() :].rpartition(_AGENT_MESSAGE_END)[0].strip()


def _is_made_of_tags(text: str, first_tags: tuple[str, ...]) -> bool:
    """Return whether the text is a row of elements with nothing between them, the first of which has such a tag."""
    opening = _OPENING_TAG.match(text)
    if opening is None or opening[1] not in first_tags:
        return False
    while opening:
        _, closing, text = text.rpartition(f"</{opening[1]}>")
        text = text.strip()
        if not closing or not text:
            return bool(closing)
        opening = _OPENING_TAG.match(text)
    return False
