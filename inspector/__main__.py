"""Starts the program. It imports nothing before Ctrl-C is caught, because imports take most of a start."""

_EXIT_INTERRUPTED = 130


def run() -> None:
    """Run `inspector` as a program, and exit."""
    try:
        from inspector.cli import main

        main.run()
    except KeyboardInterrupt:
        raise SystemExit(_EXIT_INTERRUPTED) from None


if __name__ == "__main__":
    run()
