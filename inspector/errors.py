"""Failures that the user is told about in one line."""


class Refused(Exception):
    """An operation failed or was refused, and nothing was changed."""

    exit_code = 1


class NothingToDo(Refused):
    """The plan would leave the context as it is."""


class BadInput(Refused):
    """Wrong usage or unreadable input."""

    exit_code = 2


def explain(error: Refused | OSError | MemoryError) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; free some, or raise this process's limit"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
