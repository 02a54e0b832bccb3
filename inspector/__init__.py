"""Chart, debug and compact long Claude Code sessions.

Everything in `inspector.api` is also available here, and is imported when it is first used. See docs/api.md.
"""

from inspector import api

TYPE_CHECKING = False  # Importing `typing` for this would take longer than all else that precedes `__main__`.

if TYPE_CHECKING:
    from inspector.api import *  # noqa: F403
else:
    __all__ = api.__all__

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
