"""The user's own `claude -p`, reduced to one request with no tools, hooks, files or saved session."""

import asyncio
import json
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import psutil

from inspector.llm.backend import SILENCE_SECONDS, Backend, Completion, Prompt, update_usage, without_login
from inspector.llm.failures import (
    ModelFailure,
    NoAccess,
    TooLong,
    Unavailable,
    is_limit_notice,
    limit_reached,
    refusal,
)
from inspector.text import one_line
from inspector.usage import Usage

_FLAGS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
    *("--tools", "", "--no-session-persistence", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands"),
)
_VARIABLES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Without it, an @path in the text is read and sent.
    "CLAUDE_CODE_MAX_RETRIES": "0",  # Its own retries go on for minutes.
    "DISABLE_AUTO_COMPACT": "1",
    "DISABLE_PROMPT_CACHING": "1",  # Writing a cache costs extra, and nobody would read this one.
}
_OPENING = "Request:\n"  # A prompt that starts with a slash would be taken as a command.
_STDIN_BYTES = 10_000_000
_LINE_BYTES = 2**26
_SIGN_IN = "run claude and log in"
_Result = TypeVar("_Result")


class ClientBackend(Backend):
    @property
    def endpoint(self) -> str:
        url = without_login(self.env.get("ANTHROPIC_BASE_URL", ""))
        return f"{url or 'the provider it is set up for'} through your claude client"

    def check_access(self) -> None:
        self._program()

    def _program(self) -> Path:
        found = shutil.which("claude", path=self.env.get("PATH", ""))
        if not found:
            raise NoAccess("there is no claude on the PATH; install Claude Code")
        return Path(found).absolute()

    async def _stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Completion:
        text = (_OPENING + prompt.text).encode()
        if len(text) > _STDIN_BYTES:
            raise TooLong("the request is too long for claude to read; choose fewer rounds", _STDIN_BYTES / len(text))
        with (
            tempfile.TemporaryDirectory(prefix="inspector-", ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stderr,
        ):
            stdin.write(text)
            stdin.seek(0)
            process = await self._start(prompt, folder, stdin, stderr)
            try:
                completion = await _follow(process, on_text)
            except TimeoutError as error:
                raise ModelFailure("claude stopped answering; try again") from error
            finally:
                await _end(process)
            if completion:
                return completion
            stderr.seek(0)
            said = one_line(stderr.read(4096).decode(errors="replace")) or f"exit code {process.returncode}"
            raise ModelFailure(f"claude ended without an answer ({said}); update it, and check that it starts")

    async def _start(
        self, prompt: Prompt, folder: str, stdin: IO[bytes], stderr: IO[bytes]
    ) -> asyncio.subprocess.Process:
        program = self._program()
        try:
            return await asyncio.create_subprocess_exec(
                program,
                *_FLAGS,
                f"--model={prompt.model}",
                f"--system-prompt={prompt.system}",
                cwd=folder,
                env={**self.env, **_VARIABLES, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(prompt.max_tokens), "PWD": folder},
                stdin=stdin,
                stdout=asyncio.subprocess.PIPE,
                stderr=stderr,
                limit=_LINE_BYTES,
            )
        except OSError as error:
            raise NoAccess(f"{program} does not start ({error.strerror}); install Claude Code again") from error


async def _follow(process: asyncio.subprocess.Process, on_text: Callable[[str], None]) -> Completion | None:
    """None if the client gives no result."""
    assert process.stdout
    text, spent = "", Usage()
    while line := await _in_time(process.stdout.readline()):
        try:
            record = json.loads(line)
        except ValueError:
            continue
        match record:
            case {"event": {"type": "message_start", "message": {"usage": dict(usage)}}}:
                text, spent = "", update_usage(spent, usage)
            case {"event": {"delta": {"type": "text_delta", "text": str(more)}}}:
                text += more
                on_text(text)
            case {"event": {"delta": {"stop_reason": str(reason)}, "usage": dict(usage)}} if reason != "end_turn":
                # Left alone, the client would ask again at full price and report only the last piece.
                return Completion(text, reason, update_usage(spent, usage))
            case {"type": "result"}:
                return _outcome(record, await _in_time(process.wait()))
    await _in_time(process.wait())
    return None


async def _in_time(step: Awaitable[_Result]) -> _Result:
    async with asyncio.timeout(SILENCE_SECONDS):  # Python 3.11's `wait_for` loses a cancel that meets a result.
        return await step


def _outcome(result: dict[str, Any], exit_code: int) -> Completion:
    text, reason = str(result.get("result") or ""), result.get("stop_reason")
    spent = update_usage(Usage(), result.get("usage") or {})
    if reason == "refusal":
        return Completion("", reason, spent)
    if exit_code or result.get("is_error") is not False:
        raise _failure(text, result.get("api_error_status"))
    return Completion(text, reason if result.get("num_turns") == 1 else "it took several requests", spent)


def _failure(notice: str, status: object) -> ModelFailure:
    if isinstance(status, int) and (status != 429 or "API Error" in notice):
        return refusal(status, notice, _SIGN_IN)
    if is_limit_notice(notice):
        return limit_reached(notice)
    if "/login" in notice:
        return NoAccess(f"claude is not logged in ({one_line(notice)}); {_SIGN_IN}")
    if isinstance(failure := refusal(400, notice, _SIGN_IN), TooLong):
        return failure
    return Unavailable(f"claude failed ({one_line(notice) or 'no reason given'}); try again later")


async def _end(process: asyncio.subprocess.Process) -> None:
    """`claude` may be a wrapper script, whose child would go on with the request."""
    if process.returncode is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            for each in (parent, *parent.children(recursive=True)):
                with suppress(psutil.Error):
                    each.kill()
    await process.communicate()
