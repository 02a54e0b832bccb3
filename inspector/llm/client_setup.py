"""Works out where the user's `claude` sends a request and who pays for it, without running it.

The shell's variables do not settle that, because the `env` tables in the client's own files win over them. A project's
settings play no part, since we run the client in an empty folder.
"""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspector.llm.backend import ANTHROPIC_URL, billed_to, without_login
from inspector.llm.failures import NoAccess
from inspector.transcript.formats.claude.client import is_on, settings_files

# The variable that switches each cloud provider on, its name, and the variable that can give its address.
_PROVIDERS = (
    ("CLAUDE_CODE_USE_BEDROCK", "Amazon Bedrock", "ANTHROPIC_BEDROCK_BASE_URL"),
    ("CLAUDE_CODE_USE_FOUNDRY", "Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL"),
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", "Claude on AWS", "ANTHROPIC_AWS_BASE_URL"),
    ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "Claude on Google Cloud", "ANTHROPIC_GOOGLE_CLOUD_BASE_URL"),
    ("CLAUDE_CODE_USE_MANTLE", "Amazon Bedrock Mantle", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
    ("CLAUDE_CODE_USE_VERTEX", "Google Vertex AI", "ANTHROPIC_VERTEX_BASE_URL"),
)


@dataclass(frozen=True)
class ClientSetup:
    """The part of the client's configuration that decides where text goes and who pays."""

    env: Mapping[str, str]  # the shell's variables, overridden by those in the client's files
    sources: Mapping[str, Path]  # the file that set each variable; the shell's are not listed
    has_key_helper: bool  # whether a setting names a program that prints an API key

    @classmethod
    def read(cls, shell_env: Mapping[str, str]) -> "ClientSetup":
        """Read the client's files. Raises `NoAccess` if one is there but unreadable, as the server is then unknown."""
        env, sources, has_key_helper = dict(shell_env), {}, False
        home = Path(shell_env.get("USERPROFILE" if sys.platform == "win32" else "HOME") or Path.home())
        for path in settings_files(shell_env, home):
            settings = _read_object(path)
            has_key_helper = has_key_helper or bool(settings.get("apiKeyHelper"))
            variables = settings.get("env")
            for name, value in variables.items() if isinstance(variables, dict) else ():
                env[name] = value if isinstance(value, str) else json.dumps(value)
                sources[name] = path
        return cls(env, sources, has_key_helper)

    @property
    def providers(self) -> dict[str, str]:
        """The cloud providers that are switched on, each with the variable for its address. Normally one at most."""
        return {name: address_variable for switch, name, address_variable in _PROVIDERS if is_on(self.env, switch)}

    @property
    def server(self) -> str:
        """The server that gets the text, in words for the user."""
        if self.providers:
            return " or ".join(
                f"{self._address(variable)} ({name})" if self.env.get(variable) else name
                for name, variable in self.providers.items()
            )
        if self.env.get("ANTHROPIC_UNIX_SOCKET"):
            return f"the socket {self._address('ANTHROPIC_UNIX_SOCKET')}"
        return self._address("ANTHROPIC_BASE_URL") if self.env.get("ANTHROPIC_BASE_URL") else ANTHROPIC_URL

    @property
    def billing(self) -> str:
        """Who pays, as a sentence. In print mode the client prefers any key to its login, and does not ask."""
        if self.providers:
            return f"It is billed to your account with {' or '.join(self.providers)}, not to a subscription."
        for variable in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
            if self.env.get(variable):
                return billed_to(variable, self._source_of(variable))
        if self.has_key_helper:
            return "It is billed to the API key from the setting apiKeyHelper, not to a subscription."
        if self.env.get("ANTHROPIC_PROFILE"):
            return "It may be billed to the API account in ANTHROPIC_PROFILE in place of a subscription."
        return "It counts against the account that claude is logged in to."

    def _address(self, variable: str) -> str:
        return without_login(self.env[variable]) + self._source_of(variable)

    def _source_of(self, variable: str) -> str:
        return f" (set in {self.sources[variable]})" if variable in self.sources else ""


def _read_object(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
        settings = json.loads(text) if text.strip() else {}
    except (OSError, ValueError, RecursionError) as error:
        raise NoAccess(f"{path} cannot be read as JSON, so where claude would send is not known; mend it") from error
    return settings if isinstance(settings, dict) else {}
