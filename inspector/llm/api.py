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
    ANTHROPIC_URL,
    SILENCE_SECONDS,
    AliasResolver,
    Backend,
    Completion,
    Prompt,
    billed_to,
    running_in_thread,
    update_usage,
    without_login,
)
from inspector.llm.failures import ModelFailure, NoAccess, Unavailable, failure_for_status
from inspector.text import one_line
from inspector.transcript.formats.claude.client import without_large_window
from inspector.usage import Usage

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic
    from httpx2 import AsyncClient

_SDK_ARGUMENTS = {"ANTHROPIC_API_KEY": "api_key", "ANTHROPIC_AUTH_TOKEN": "auth_token"}  # in order of preference
_CONNECT_SECONDS = 10.0
# An error in mid-stream comes with status 200, so only its type tells what it is.
_STATUS_OF_ERROR_TYPE = {"invalid_request_error": 400, "rate_limit_error": 429}


class ApiBackend(Backend):
    """Sends requests to `ANTHROPIC_BASE_URL`, or to Anthropic. It never retries; that is left to its caller."""

    @property
    def _url(self) -> str:
        return self.env.get("ANTHROPIC_BASE_URL") or ANTHROPIC_URL

    @property
    def endpoint(self) -> str:
        """Where a prompt would go, in words for the user."""
        return without_login(self._url)

    @property
    def billing(self) -> str:
        """Who pays for a request, as a sentence for the user."""
        return billed_to(self._credential_variable())

    def model_to_ask(self, name: str, resolve_alias: AliasResolver) -> str:
        """Return the model to request when the user chose `name`, which may be an alias such as "opus"."""
        return without_large_window(resolve_alias(name, self.env))

    def check_access(self) -> None:
        """Raise `NoAccess` if it is plain, without sending anything, that no request can succeed."""
        self._credential_variable()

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

    def _credential_variable(self) -> str:
        """Return the name of the variable that holds the key or the token, or raise `NoAccess`."""
        for variable in _SDK_ARGUMENTS:
            if secret := self.env.get(variable, "").strip():
                # The HTTP library would refuse it with an error that quotes it.
                if not (secret.isascii() and secret.isprintable()):
                    raise NoAccess(f"{variable} holds characters that no key has; set it again")
                return variable
        raise NoAccess("no API key: set ANTHROPIC_API_KEY", code="no_api_key")

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[AsyncAnthropic]:
        """Open the SDK's client, and turn any error in the `with` block into a `ModelFailure`."""
        # The slow import runs on another thread, so that a cancel during it takes effect before anything is sent.
        await asyncio.to_thread(import_module, "anthropic")
        import anthropic
        import httpx2  # This is the SDK's HTTP library, whose errors escape from a broken stream.

        variable = self._credential_variable()
        credential: dict[str, Any] = {_SDK_ARGUMENTS[variable]: self.env[variable].strip()}
        try:
            async with anthropic.AsyncAnthropic(
                **credential,
                base_url=self._url,
                max_retries=0,
                timeout=anthropic.Timeout(SILENCE_SECONDS, connect=_CONNECT_SECONDS),
                open_telemetry=False,
                http_client=_http_client(),
            ) as client:
                yield client
        except anthropic.APIStatusError as error:
            raise _failure_for(error) from error
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            cause = one_line(str(error.__cause__ or error)) or "no answer"
            advice = "check the network and the proxy" if _has_proxy() else "check the network"
            raise Unavailable(f"the connection to {self.endpoint} failed ({cause}); {advice}") from error
        except (anthropic.AnthropicError, httpx2.InvalidURL, ValueError, AttributeError) as error:
            # The last two are what the SDK raises for a reply that is not the JSON it expects, such as a web page.
            raise ModelFailure(f"{self.endpoint} does not answer as the API does; check ANTHROPIC_BASE_URL") from error


def _http_client() -> AsyncClient:
    """Return an HTTP client that uses the system's proxy. Raises `NoAccess` if that proxy is of no kind that it knows.

    The SDK's own client follows redirects, which would take the text to a server that the user has not agreed to.
    """
    import httpx2

    try:
        return httpx2.AsyncClient(follow_redirects=False)
    except (ValueError, httpx2.InvalidURL) as error:  # Its text may hold the proxy's login, so it is not shown.
        raise NoAccess(
            "a proxy's address is not a valid http, https, socks5 or socks5h URL; check HTTPS_PROXY and ALL_PROXY"
        ) from error


def _has_proxy() -> bool:
    from urllib.request import getproxies

    return not getproxies().keys().isdisjoint(("http", "https", "all"))


def _failure_for(error: APIStatusError) -> ModelFailure:
    if error.response.is_redirect:
        target = one_line(without_login(error.response.headers.get("location", "another address")))
        return ModelFailure(f"the server redirects to {target}; set ANTHROPIC_BASE_URL if the text may go there")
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
