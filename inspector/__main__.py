"""Starts the program. It imports nothing before Ctrl-C and a lack of memory are caught, as both can hit an import."""

_EXIT_INTERRUPTED = 130
_MEGABYTES_FOR_IMPORTS = 24  # An import that runs out half way can fail in any manner, or silently.


def run() -> None:
    """Run `inspector` as a program, and exit."""
    try:
        import gc

        _require_room_for_imports()
        gc.disable()  # Imports make many objects and no garbage.
        from inspector.cli import main

        gc.enable()
        main.run()
    except KeyboardInterrupt:
        raise SystemExit(_EXIT_INTERRUPTED) from None
    except MemoryError as error:
        from inspector.errors import describe_error

        raise SystemExit(f"inspector: {describe_error(error)}") from None


def _require_room_for_imports() -> None:
    try:
        from inspector import low_memory
    except ImportError as error:  # It needs only Python's own libraries, so there was no room to load one.
        raise MemoryError from error
    low_memory.require_room(_MEGABYTES_FOR_IMPORTS * low_memory.MEGABYTE)


if __name__ == "__main__":
    run()
