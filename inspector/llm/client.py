"""The backend that reaches a model through the user's own Claude Code, which lets a subscription pay for it.

The program is run as `claude -p`, reduced to one request with no tools, hooks, files or saved session. It reads the
prompt from its standard input, and prints one JSON record per line: the API's stream events, and then a result.
"""

import asyncio
import json
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar

import psutil

from inspector.llm.backend import (
    SILENCE_SECONDS,
    THINKING_TOKENS,
    AliasResolver,
    Backend,
    Completion,
    Prompt,
    update_usage,
)
from inspector.llm.client_setup import ClientSetup
from inspector.llm.failures import (
    ModelFailure,
    NoAccess,
    TooLong,
    Unavailable,
    failure_for_status,
    is_limit_notice,
    limit_reached,
)
from inspector.text import one_line
from inspector.usage import Usage

_PRINT_JSON_STREAM = ("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages")
_ISOLATE = ("--tools", "", "--no-session-persistence", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands")
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Without it, an @path in the text is read and sent.
    "CLAUDE_CODE_MAX_RETRIES": "0",  # Its own retries go on for minutes.
    "MAX_THINKING_TOKENS": str(THINKING_TOKENS),  # Without it, some models may think up to the whole output limit.
    "DISABLE_AUTO_COMPACT": "1",
    "DISABLE_PROMPT_CACHING": "1",  # Writing a cache costs extra, and nobody would read this one.
}
_PROMPT_PREFIX = "Request:\n"  # A prompt that starts with a slash would be taken as a command.
_MAX_PROMPT_BYTES = 10_000_000  # the most that the program reads
_MAX_LINE_BYTES = 2**26  # the longest line of its output that we accept
_LOGIN_ADVICE = "run claude and log in"
_Result = TypeVar("_Result")


class ClientBackend(Backend):
    """Runs the `claude` on the PATH once for each request, in an empty temporary folder."""

    @property
    def endpoint(self) -> str:
        """Where a prompt would go, in words for the user."""
        return f"{self._setup.server} through your claude client"

    @property
    def billing(self) -> str:
        """Who pays for a request, as a sentence for the user."""
        return self._setup.billing

    def model_to_ask(self, name: str, resolve_alias: AliasResolver) -> str:
        """Return the model to request when the user chose `name`, which may be an alias such as "opus"."""
        model = resolve_alias(name, self._setup.env)
        is_our_choice = model == resolve_alias(name, {})
        # A cloud provider has its own names and its own newest models, so there the client resolves the alias.
        return name if self._setup.providers and is_our_choice else model

    @cached_property
    def _setup(self) -> ClientSetup:
        return ClientSetup.read(self.env)

    def check_access(self) -> None:
        """Raise `NoAccess` if it is plain, without sending anything, that no request can succeed."""
        self._program()

    def _program(self) -> Path:
        program = shutil.which("claude", path=self.env.get("PATH", ""))
        if not program:
            raise NoAccess("there is no claude on the PATH; install Claude Code")
        return Path(program).absolute()

    async def _stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Completion:
        text = (_PROMPT_PREFIX + prompt.text).encode()
        if len(text) > _MAX_PROMPT_BYTES:
            fitting_share = _MAX_PROMPT_BYTES / len(text)
            raise TooLong("the request is too long for claude to read; choose fewer rounds", fitting_share)
        with (
            tempfile.TemporaryDirectory(prefix="inspector-", ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stderr,
        ):
            stdin.write(text)
            stdin.seek(0)
            process = await self._start(prompt, Path(folder), stdin, stderr)
            try:
                completion = await _read_reply(process, on_text)
            except TimeoutError as error:
                raise ModelFailure("claude stopped answering; try again") from error
            finally:
                await _kill_process_tree(process)
            if completion:
                return completion
            stderr.seek(0)
            cause = one_line(stderr.read(4096).decode(errors="replace")) or f"exit code {process.returncode}"
            raise ModelFailure(f"claude ended without an answer ({cause}); update it, and check that it starts")

    async def _start(
        self, prompt: Prompt, folder: Path, stdin: IO[bytes], stderr: IO[bytes]
    ) -> asyncio.subprocess.Process:
        program = self._program()
        ours = {**_ENVIRONMENT, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(prompt.max_tokens)}
        # The user's settings win over variables, but not over settings on the command line. Those and the system prompt
        # go in files, because npm's claude.cmd on Windows lets cmd.exe interpret every argument.
        settings_file, system_file, empty_folder = folder / "settings.json", folder / "system.txt", folder / "empty"
        settings_file.write_text(json.dumps({"env": ours}), encoding="utf-8")
        system_file.write_bytes(prompt.system.encode())
        empty_folder.mkdir()
        # The client skips a settings file that has one invalid entry. Passing the file's variables on keeps the text
        # going to the server that the user was told about.
        env = {**self._setup.env, **ours, "PWD": str(empty_folder)}
        try:
            return await asyncio.create_subprocess_exec(
                program,
                *_PRINT_JSON_STREAM,
                *_ISOLATE,
                f"--model={prompt.model}",
                f"--settings={settings_file}",
                f"--system-prompt-file={system_file}",
                cwd=empty_folder,
                env=env,
                stdin=stdin,
                stdout=asyncio.subprocess.PIPE,
                stderr=stderr,
                limit=_MAX_LINE_BYTES,
            )
        except ValueError as error:
            raise NoAccess(f"a variable in claude's settings is not valid ({error}); mend it") from error
        except OSError as error:
            raise NoAccess(f"{program} does not start ({error.strerror}); install Claude Code again") from error


async def _read_reply(process: asyncio.subprocess.Process, on_text: Callable[[str], None]) -> Completion | None:
    """Read the program's records until the reply has ended. Return None if it exits without a result."""
    assert process.stdout
    text, usage = "", Usage()
    while line := await _in_time(process.stdout.readline()):
        try:
            record = json.loads(line)
        except ValueError:  # A wrapper script may print a banner.
            continue
        match record:
            case {"event": {"type": "message_start", "message": {"usage": dict(reported)}}}:
                text, usage = "", update_usage(usage, reported)
            case {"event": {"delta": {"type": "text_delta", "text": str(delta)}}}:
                text += delta
                on_text(text)
            case {"event": {"delta": {"stop_reason": str(reason)}, "usage": dict(reported)}} if reason != "end_turn":
                # Left alone, the program would ask again at full price and report only the last piece.
                return Completion(text, reason, update_usage(usage, reported))
            case {"type": "result"}:
                return _completion_from(record, await _in_time(process.wait()))
    await _in_time(process.wait())
    return None


async def _in_time(step: Awaitable[_Result]) -> _Result:
    """Await the step, and raise `TimeoutError` if the program stays silent for too long."""
    async with asyncio.timeout(SILENCE_SECONDS):  # Python 3.11's `wait_for` loses a cancel that meets a result.
        return await step


def _completion_from(result: dict[str, Any], exit_code: int) -> Completion:
    """Return the reply that the program's final record holds, or raise the failure that it reports."""
    text = str(result.get("result") or "")
    stop_reason = result.get("stop_reason")
    usage = update_usage(Usage(), result.get("usage") or {})
    if stop_reason == "refusal":
        return Completion("", stop_reason, usage)
    if exit_code or result.get("is_error") is not False:
        raise _failure_for(text, result.get("api_error_status"))
    if result.get("num_turns") != 1:  # The text is then only the last of several replies, so it must not be accepted.
        stop_reason = "it took several requests"
    return Completion(text, stop_reason, usage)


def _failure_for(notice: str, http_status: object) -> ModelFailure:
    """Return the failure that the program's error message means."""
    # A 429 is a passing rate limit only if it says "API Error". Otherwise it may be the subscription's usage limit.
    if isinstance(http_status, int) and (http_status != 429 or "API Error" in notice):
        return failure_for_status(http_status, notice, _LOGIN_ADVICE)
    if is_limit_notice(notice):
        return limit_reached(notice)
    if "/login" in notice:
        return NoAccess(f"claude is not logged in ({one_line(notice)}); {_LOGIN_ADVICE}")
    # The program may find the prompt too long by itself, and then gives no status.
    as_bad_request = failure_for_status(400, notice, _LOGIN_ADVICE)
    if isinstance(as_bad_request, TooLong):
        return as_bad_request
    return Unavailable(f"claude failed ({one_line(notice) or 'no reason given'}); try again later")


async def _kill_process_tree(process: asyncio.subprocess.Process) -> None:
    """Kill the process and its descendants: `claude` may be a wrapper, whose child would go on with the request."""
    if process.returncode is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            for member in (parent, *parent.children(recursive=True)):
                with suppress(psutil.Error):
                    member.kill()
    await process.communicate()
