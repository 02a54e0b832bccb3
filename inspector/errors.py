"""The failures that the user is told about in one line."""


class Refused(Exception):
    """An operation failed or was refused, and nothing was changed.

    The message names no command-line flag and no key, because it is shown by every front end. Where a flag or a key is
    the way out, `code` identifies the failure, and the front end adds its own advice for that code.
    """

    exit_code = 1

    def __init__(self, *args: object, code: str = "") -> None:
        super().__init__(*args)
        self.code = code


class NothingToDo(Refused):
    """The operation would change nothing, for example because the plan keeps the context as it is."""


class BadInput(Refused):
    """The request itself is wrong, or a file that it names cannot be read."""

    exit_code = 2


def describe_error(error: Refused | OSError | MemoryError) -> str:
    """Return the words to show the user for an expected failure."""
    if isinstance(error, MemoryError):
        return "out of memory; free some, or raise this process's limit"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
