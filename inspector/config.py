"""The settings: one TOML file and the environment, read once into a frozen value. docs/config.md lists every key."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from inspector.errors import BadInput

SMALLEST_WINDOW = 1_000
_LARGEST_NUMBER = 10**12
_LARGEST_FILE_BYTES = 2**16
_Section = TypeVar("_Section")


@dataclass(frozen=True)
class ContextSettings:
    """The context window, and the margins from which the client's four thresholds follow. All are in tokens."""

    window: int = field(default=0, metadata={"window": True})  # 0: inferred
    auto_compact_window: int = field(default=0, metadata={"window": True})
    summary_reserve: int = 20_000  # kept free in the window, for the answer to a request for a summary
    auto_compact_buffer: int = 13_000  # auto-compact lies this far below the window less that reserve
    warning_buffer: int = 20_000  # this far below auto-compact
    error_buffer: int = 20_000  # likewise
    blocking_buffer: int = 3_000  # nothing is sent from this far below the window less the reserve


@dataclass(frozen=True)
class SummarySettings:
    """Who writes a summary, and how long it may be."""

    summarizer: str = "offline"  # The API checks it, because summarisers can be added.
    budget_chars: int = 13_500  # beside the user's words, the ticket or plan, and the changed files
    paste_chars: int = 6_000  # a longer message of the user's loses its middle in a summary
    max_share: float = 0.15  # of the auto-compact window
    model: str = ""  # empty: the session's
    max_output_tokens: int = 20_000  # the limit on a model's answer
    too_long_retries: int = 3  # how often a request that is too long is tried again with less
    breaker_failures: int = 3  # failed summaries in a row before a model is no longer asked; 0: never


@dataclass(frozen=True)
class MicrocompactSettings:
    """How many of the latest tool results are never cleared, and how long the prompt cache lives."""

    keep_recent: int = 5
    cache_minutes: int = 60


@dataclass(frozen=True)
class SessionMemorySettings:
    """The size of the tail of rounds that is kept when notes stand in for a summary."""

    min_tokens: int = 10_000
    min_text_messages: int = 5
    max_tokens: int = 40_000


@dataclass(frozen=True)
class FileSettings:
    """Limits on the file contents that are tracked, and on those that are put back after a compaction."""

    cache_entries: int = 100
    cache_bytes: int = 25_000_000
    max_files: int = 5
    tokens_each: int = 5_000
    tokens_in_all: int = 50_000


@dataclass(frozen=True)
class BudgetSettings:
    """The strategies that work to a budget: at what excess each takes over, and how many messages it keeps."""

    preset: str = field(default="default", metadata={"choices": ("conservative", "default", "aggressive")})
    reply_share: float = 0.2  # of the window, kept free; the rest, less the overhead, is the budget
    smart_from: float = 0.2  # the share of the conversation that is over the budget
    aggressive_from: float = 0.5
    smart_keep: int = 20
    aggressive_keep: int = 10


@dataclass(frozen=True)
class Preset:
    """The shares of the window at which to compact and to aim for, and how many messages to keep."""

    trigger: float
    target: float
    keep_recent: int


@dataclass(frozen=True)
class Presets:
    """The presets of the progressive strategy, by name."""

    conservative: Preset = Preset(0.9, 0.75, 30)
    default: Preset = Preset(0.8, 0.6, 20)
    aggressive: Preset = Preset(0.7, 0.5, 10)


@dataclass(frozen=True)
class MemorySettings:
    """Which stored memories are put into a new context, and how many."""

    min_importance: int = 3  # from 1 to 5; a less important memory is not stored
    max_injected: int = 10
    budget_share: float = 0.1  # of the conversation's budget, that memories may take
    recent_messages: int = 10  # so many of the latest are searched with


@dataclass(frozen=True)
class HistorySettings:
    """Whether a write keeps a hard link to its source, so that `restore` outlives the client's clean-up."""

    keep_sources: bool = True


@dataclass(frozen=True)
class PluginSettings:
    """What the plugin does inside a running Claude Code session."""

    band: bool = True  # whether a line above the prompt shows how full the session is
    summarizer: str = field(default="client", metadata={"choices": ("client", "offline")})  # "client": its own model


@dataclass(frozen=True)
class UiSettings:
    """The app's theme, and whether it rings when a session crosses a threshold."""

    theme: str = field(default="dark", metadata={"choices": ("dark", "light")})
    bell: bool = False


@dataclass(frozen=True)
class ModelSettings:
    """Facts about one model that add to our table or correct it. Prices are in dollars for a million tokens."""

    window: int = field(default=0, metadata={"window": True})  # 0, or None below: as the table has it
    input: float | None = None
    output: float | None = None
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_hour: float | None = None
    fast_factor: float | None = None  # Fast mode multiplies every price by this.
    long_prompt_above: float | None = None  # A request that reads more tokens has every price multiplied by the next.
    long_prompt_factor: float | None = None


@dataclass(frozen=True)
class Config:
    """All settings. Each table of the config file is one field, and `env` and the folders come from the machine."""

    context: ContextSettings = ContextSettings()
    summary: SummarySettings = SummarySettings()
    microcompact: MicrocompactSettings = MicrocompactSettings()
    session_memory: SessionMemorySettings = SessionMemorySettings()
    files: FileSettings = FileSettings()
    budget: BudgetSettings = BudgetSettings()
    presets: Presets = Presets()
    memory: MemorySettings = MemorySettings()
    history: HistorySettings = HistorySettings()
    plugin: PluginSettings = PluginSettings()
    ui: UiSettings = UiSettings()
    env: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    home: Path = field(default_factory=Path.home)
    data_folder: Path = field(default_factory=lambda: platformdirs.user_data_path("inspector", appauthor=False))
    cache_folder: Path = field(
        default_factory=lambda: platformdirs.user_cache_path("inspector", appauthor=False), kw_only=True
    )
    scratch: Path | None = None  # for samples and demos: new sessions go here, not into a client's folders
    models: Mapping[str, ModelSettings] = field(default_factory=dict)  # by the model's name

    @property
    def preset(self) -> Preset:
        chosen: Preset = getattr(self.presets, self.budget.preset)
        return chosen

    def with_window(self, window: int | None) -> "Config":
        """Return these settings with both windows set to this size. 0 has them inferred, and None changes nothing.

        Raises `BadInput` if it is too small for a window.
        """
        if window is None:
            return self
        if window:
            check_window(window)
        return replace(self, context=replace(self.context, window=window, auto_compact_window=window))


def check_window(tokens: int) -> None:
    """Raise `BadInput` if that is too few tokens for a context window."""
    if tokens < SMALLEST_WINDOW:
        raise BadInput(f"a window has at least {SMALLEST_WINDOW:,} tokens")


def config_path() -> Path:
    """Return the path of the user's config file, which need not exist."""
    named = os.environ.get("INSPECTOR_CONFIG")
    return Path(named) if named else platformdirs.user_config_path("inspector", appauthor=False) / "config.toml"


def load_config() -> Config:
    """Return the defaults, overlaid with the user's config file. Raises `BadInput` if that file is not valid."""
    path = config_path()
    if not os.environ.get("INSPECTOR_CONFIG") and not os.path.lexists(path):
        return Config()
    import tomllib  # Status bars call us often, and most users have no file.

    try:
        if path.stat().st_size > _LARGEST_FILE_BYTES or not path.is_file():
            raise ValueError(f"a config is a regular file of at most {_LARGEST_FILE_BYTES >> 10} KiB")
        return _overlay(Config(), tomllib.loads(path.read_text(encoding="utf-8-sig")), "")
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text") from error
    except RecursionError as error:
        raise BadInput(f"{path} is nested too deeply to be a config") from error
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from error
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error


def _overlay(defaults: _Section, table: Mapping[str, Any], prefix: str) -> _Section:
    """Return the defaults with a TOML table's values in their place. Raises `ValueError` for a wrong key or value."""
    section: Any = defaults
    known = {key.name: key for key in fields(section) if prefix or is_dataclass(key.default) or key.name == "models"}
    changes: dict[str, Any] = {}
    for key, value in table.items():
        if key not in known:
            raise ValueError(f"unknown key {prefix}{key}; the keys there are {', '.join(known)}")
        if key == "models":
            changes[key] = _models(value)
            continue
        default = getattr(section, key)
        if wanted := _mismatch(value, default, known[key].metadata):
            raise ValueError(f"{prefix}{key} must be {wanted}, not {value!r:.80}")
        changes[key] = _overlay(default, value, f"{prefix}{key}.") if is_dataclass(default) else value
    changed: _Section = replace(section, **changes)
    return changed


def _models(tables: object) -> dict[str, ModelSettings]:
    """Return the settings of each model that the table `models` names. Raises as `_overlay` does."""
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise ValueError('models must hold a table for each model, such as [models."deepseek-v3.2"]')
    models = {}
    for name, table in tables.items():
        if any(isinstance(value, dict) for value in table.values()):
            raise ValueError(f'models.{name} holds a table; quote a name that has a dot, as in [models."glm-4.6"]')
        if ("long_prompt_above" in table) != ("long_prompt_factor" in table):
            raise ValueError(f"models.{name} must give both long_prompt_above and long_prompt_factor, or neither")
        models[name] = _overlay(ModelSettings(), table, f"models.{name}.")
    return models


def _mismatch(value: object, default: object, rules: Mapping[str, Any]) -> str:
    """Return in words what the value should have been, or "" if it is fine."""
    if choices := rules.get("choices"):
        fits, wanted = value in choices, f"one of {', '.join(choices)}"
    elif is_dataclass(default):
        fits, wanted = isinstance(value, dict), "a table"
    elif isinstance(default, bool):
        fits, wanted = isinstance(value, bool), "true or false"
    elif isinstance(default, int):
        least = SMALLEST_WINDOW if rules.get("window") and value != 0 else 0
        fits = type(value) is int and least <= value <= _LARGEST_NUMBER
        wanted = f"a whole number from {least:,} to {_LARGEST_NUMBER:,}"
    elif default is None:
        fits = not isinstance(value, bool) and isinstance(value, int | float) and 0 <= value <= _LARGEST_NUMBER
        wanted = f"a number from 0 to {_LARGEST_NUMBER:,}"
    elif isinstance(default, float):
        fits, wanted = (
            not isinstance(value, bool) and isinstance(value, int | float) and 0 <= value <= 1,
            "a share between 0 and 1",
        )
    else:
        fits, wanted = isinstance(value, str), "text"
    return "" if fits else wanted
