"""A program in a pseudo-terminal, timed by what it draws."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from contextlib import suppress

ESCAPES = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")


class Terminal:
    def __init__(self, command, env):
        self.side, other = pty.openpty()
        fcntl.ioctl(other, termios.TIOCSWINSZ, struct.pack("HHHH", 45, 160, 0, 0))
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command, stdin=other, stdout=other, stderr=other, env=env, start_new_session=True
        )
        os.close(other)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.side)

    def type(self, keys):
        os.write(self.side, keys.encode())

    def wait_for(self, text, patience=60):
        """The moment at which the text was drawn."""
        seen, wanted = b"", text.encode()
        while wanted not in ESCAPES.sub(b"", seen):
            if not select.select([self.side], [], [], patience)[0]:
                raise TimeoutError(f"never drew {text!r}")
            seen = seen[-2_000:] + os.read(self.side, 2**16)
        return time.perf_counter()

    def drain(self, quiet=0.3):
        with suppress(OSError):
            while select.select([self.side], [], [], quiet)[0]:
                os.read(self.side, 2**16)
