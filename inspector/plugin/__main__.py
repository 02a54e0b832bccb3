"""Answers one request of the plugin's JavaScript: JSON on stdin, and JSON on stdout.

A failure is one line on stderr and exit code 1, after which the JavaScript lets the client carry on by itself.
"""

import gc
import sys

from inspector.api.bridge import answer
from inspector.errors import Refused, describe_error


def main() -> int:
    """Answer the request on stdin, and return the exit code."""
    try:
        sys.stdout.buffer.write(answer(sys.stdin.buffer.read()))
        sys.stdout.buffer.flush()
    except (Refused, OSError, MemoryError) as error:
        print(" ".join(describe_error(error).splitlines()), file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    gc.disable()  # The process is short, and a transcript's index is very many objects and no garbage.
    exit_code = main()
    gc.freeze()
    sys.exit(exit_code)
