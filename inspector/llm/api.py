"""The backend that reaches a model through Anthropic's Messages API, with the user's API key.

Importing the SDK takes seconds, so that waits until a request is made.
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from inspector.llm.backend import (
    SILENCE_SECONDS,
    Backend,
    Completion,
    Prompt,
    running_in_thread,
    update_usage,
    without_login,
)
from inspector.llm.failures import ModelFailure, NoAccess, Unavailable, failure_for_status
from inspector.text import one_line
from inspector.usage import Usage

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic

_DEFAULT_URL = "https://api.anthropic.com"
_CONNECT_SECONDS = 10.0
# An error in mid-stream comes with status 200, so only its type tells what it is.
_STATUS_OF_ERROR_TYPE = {"invalid_request_error": 400, "rate_limit_error": 429}


class ApiBackend(Backend):
    """Sends requests to `ANTHROPIC_BASE_URL`, or to Anthropic. It never retries; that is left to its caller."""

    @property
    def _url(self) -> str:
        return self.env.get("ANTHROPIC_BASE_URL") or _DEFAULT_URL

    @property
    def endpoint(self) -> str:
        """Where a prompt would go, in words for the user."""
        return without_login(self._url)

    def check_access(self) -> None:
        """Raise `NoAccess` if it is plain, without sending anything, that no request can succeed."""
        self._credential()

    def count_tokens(self, model: str, messages: Sequence[Any], cancel: threading.Event) -> int:
        """Send API messages to be counted, and return their tokens. Raises a `ModelFailure` if that cannot be done."""

        async def count() -> int:
            async with self._client() as client:
                counted = await client.messages.count_tokens(model=model, messages=messages)
                return int(counted.input_tokens)

        self.check_access()
        with running_in_thread(count(), cancel) as tokens:
            return tokens.result()

    async def _stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Completion:
        text = ""
        stop_reason: str | None = None
        usage = Usage()
        called_tool = False
        async with self._client() as client:
            events = await client.messages.create(
                model=prompt.model,
                max_tokens=prompt.max_tokens,
                system=prompt.system,
                messages=[{"role": "user", "content": prompt.text}],
                stream=True,
            )
            async for event in events:
                if event.type == "message_start":
                    usage = update_usage(usage, event.message.usage.to_dict())
                elif event.type == "content_block_start" and event.content_block.type == "tool_use":
                    called_tool = True
                elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                    text += event.delta.text
                    on_text(text)
                elif event.type == "message_delta":
                    stop_reason = event.delta.stop_reason
                    usage = update_usage(usage, event.usage.to_dict())
        return Completion(text, "tool_use" if called_tool else stop_reason, usage)

    def _credential(self) -> dict[str, Any]:
        """Return the key or the token as a keyword argument for the SDK's client, or raise `NoAccess`."""
        for variable, argument in (("ANTHROPIC_API_KEY", "api_key"), ("ANTHROPIC_AUTH_TOKEN", "auth_token")):
            if secret := self.env.get(variable, "").strip():
                # The HTTP library would refuse it with an error that quotes it.
                if not (secret.isascii() and secret.isprintable()):
                    raise NoAccess(f"{variable} holds characters that no key has; set it again")
                return {argument: secret}
        raise NoAccess("no API key: set ANTHROPIC_API_KEY", code="no_api_key")

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[AsyncAnthropic]:
        """Open the SDK's client, and turn any error in the `with` block into a `ModelFailure`."""
        # The slow import runs on another thread, so that a cancel during it takes effect before anything is sent.
        await asyncio.to_thread(import_module, "anthropic")
        import anthropic
        import httpx2  # This is the SDK's HTTP library, whose errors escape from a broken stream.

        timeout = anthropic.Timeout(SILENCE_SECONDS, connect=_CONNECT_SECONDS)
        try:
            async with anthropic.AsyncAnthropic(
                **self._credential(), base_url=self._url, max_retries=0, timeout=timeout, open_telemetry=False
            ) as client:
                yield client
        except anthropic.APIStatusError as error:
            raise _failure_for(error) from error
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            cause = one_line(str(error.__cause__ or error)) or "no answer"
            raise Unavailable(f"the connection to {self.endpoint} failed ({cause}); check the network") from error
        except (anthropic.AnthropicError, httpx2.InvalidURL, ValueError, AttributeError) as error:
            # The last two are what the SDK raises for a reply that is not the JSON it expects, such as a web page.
            raise ModelFailure(f"{self.endpoint} does not answer as the API does; check ANTHROPIC_BASE_URL") from error


def _failure_for(error: APIStatusError) -> ModelFailure:
    details = error.body.get("error") if isinstance(error.body, dict) else None
    if not isinstance(details, dict):
        details = {}
    status = error.status_code
    if status == 200:
        status = _STATUS_OF_ERROR_TYPE.get(str(details.get("type")), 500)
    message = str(details.get("message") or f"HTTP {error.status_code}")
    header = error.response.headers.get("retry-after", "")
    retry_after = float(header) if header.isdecimal() else None
    return failure_for_status(status, message, "check ANTHROPIC_API_KEY", retry_after)
