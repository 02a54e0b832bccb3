import sys

# This file is left out, and not skipped, because CI lets no test skip. There .ci/wine runs it.
collect_ignore = [] if sys.platform == "win32" else ["test_windows.py"]
