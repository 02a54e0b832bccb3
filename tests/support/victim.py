"""Runs a piece of the product in a process of its own, where things can go wrong for real."""

import contextlib
import errno
import gc
import io
import json
import os
import signal
import sys
import traceback
from collections import Counter
from typing import NamedTuple

import pytest

from inspector.cli.main import main
from tests.conftest import Outcome

resource = pytest.importorskip("resource", reason="needs fork and resource limits")

INTERRUPTED, CRASHED = 130, 99
_ROUNDS_OF_A_LOOP = 2
_SYSTEM_CALLS = {"open", "mkdir", "fsync", "link", "unlink", "rename", "replace", "rmdir"}
_FILE_CALLS = {"write", "writelines", "flush", "truncate"}


def command(*words):
    return lambda: main([str(each) for each in words])


class Process(NamedTuple):
    pid: int
    pipe: int

    def is_paused(self):
        """Waits until it has paused or ended."""
        return os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED

    def outcome(self):
        """Lets it run to its end. A negative code is a signal."""
        os.kill(self.pid, signal.SIGCONT)
        with os.fdopen(self.pipe, "rb") as pipe:
            said = json.loads(pipe.read() or '["", ""]')
        return Outcome(os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1]), *said)


def start(action, prepare=lambda: None):
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        code, sys.stdout, sys.stderr = CRASHED, io.StringIO(), io.StringIO()
        try:
            gc.freeze()
            prepare()
            code = action() or 0
        except KeyboardInterrupt:
            code = INTERRUPTED
        except BaseException:
            traceback.print_exc()
        finally:
            sys.setprofile(None)
            os.write(writing, json.dumps([sys.stdout.getvalue(), sys.stderr.getvalue()]).encode())
            os._exit(code)
    os.close(writing)
    return Process(pid, reading)


def run(action, prepare=lambda: None):
    return start(action, prepare).outcome()


def at_step(number, fault, after=False):
    """Calls `fault` before (or after) that call to the file system or the database, counted from 1."""
    seen, places = 0, Counter()

    def watch(frame, event, function):
        nonlocal seen
        if event == ("c_return" if after else "c_call") and _is_step(function):
            places[place := (frame.f_code, frame.f_lineno)] += 1
            seen += places[place] <= _ROUNDS_OF_A_LOOP
            if seen == number:
                seen += 1
                sys.stderr.write("FAULT\n")
                fault()

    def from_first_write(event, _):  # Watching the planning too would triple the time.
        if event == "os.mkdir" and not seen:
            sys.setprofile(watch)

    return lambda: sys.addaudithook(from_first_write)


def _is_step(function):
    owner, name = function.__self__, function.__name__
    if getattr(owner, "__name__", "") == "posix":
        return name in _SYSTEM_CALLS
    if isinstance(owner, io.FileIO | io.BufferedWriter | io.BufferedRandom):
        return name in _FILE_CALLS
    return type(owner).__module__ == "sqlite3" and name.startswith("execute")


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def pause():
    os.kill(os.getpid(), signal.SIGSTOP)


def pause_before_creating(path):
    return lambda: sys.addaudithook(lambda event, words: event == "os.link" and words[1] == str(path) and pause())


def interrupt():
    raise KeyboardInterrupt


def deny():
    raise OSError(errno.EROFS, os.strerror(errno.EROFS))


def file_size_limit(size, fatal=False):
    """The system cuts a write short at that size, as a full disk does. If `fatal`, it then kills the process."""

    def prepare():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return prepare


@contextlib.contextmanager
def running(action):
    """Another process, which ends with the block."""
    if not (pid := os.fork()):
        try:
            action()
        finally:
            os._exit(0)
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
