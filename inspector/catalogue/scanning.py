"""Reads many transcripts whole, in several processes if there is much to read.

Each worker is a process that runs `serve`, which answers pickled tasks on its standard streams. `multiprocessing`
would run a caller's script again in each worker, cannot start under the app, and leaves workers behind after a kill.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import NamedTuple

from inspector.catalogue.file_totals import FileFacts, FileTotals, facts_of, totals_without
from inspector.catalogue.overview import Standing, standing_of
from inspector.config import Config
from inspector.errors import Refused, describe_error
from inspector.transcript.discovery import SessionFile
from inspector.transcript.reader import open_session

BYTES_FOR_A_WORKER = 16 * 2**20  # Less is read sooner than a process starts.
_MOST_WORKERS = 8
_OBJECTS_BETWEEN_COLLECTIONS = 400_000


class Task(NamedTuple):
    """One file to read. With `repeated` or `since`, only its totals without those requests are wanted."""

    file: SessionFile
    is_listed: bool = False  # It is in the list of sessions, which needs its level and its cost.
    repeated: frozenset[int] = frozenset()
    since: float = 0


class Outcome(NamedTuple):
    """What came of a task."""

    facts: FileFacts | None = None
    standing: Standing | None = None
    totals: FileTotals | None = None
    failure: str = ""  # why the file cannot be read


def scan(tasks: Sequence[Task], config: Config) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome, in no set order. Closing the generator ends the work."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cores, _MOST_WORKERS, len(tasks), sum(task.file.size for task in tasks) // BYTES_FOR_A_WORKER)
    if count < 2:
        yield from ((task, _carry_out(task, config)) for task in tasks)
        return
    workers = _Workers(config)
    threads = ThreadPoolExecutor(count)
    try:
        # The largest come first, so that no worker is left alone with one at the end.
        asked = {threads.submit(workers.ask, task): task for task in sorted(tasks, key=lambda task: -task.file.size)}
        for answer in as_completed(asked):
            yield asked[answer], answer.result() or _carry_out(asked[answer], config)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.kill()
        threads.shutdown()
        workers.close()


def _carry_out(task: Task, config: Config) -> Outcome:
    try:
        session = open_session(task.file.path)
        if task.repeated or task.since:
            return Outcome(totals=totals_without(session, config, task.repeated, task.since))
        return Outcome(facts_of(session, config), standing_of(session, config) if task.is_listed else None)
    except (Refused, OSError) as error:
        return Outcome(failure=describe_error(error))


class _Workers:
    """One process for each thread that asks."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def ask(self, task: Task) -> Outcome | None:
        """Return the task's outcome, or None if this thread's process has died or cannot be started."""
        with suppress(OSError, EOFError, pickle.PickleError):
            process = self._processes.get(threading.get_ident()) or self._start()
            if process.stdin and process.stdout:
                pickle.dump((task, self._config), process.stdin)
                process.stdin.flush()
                outcome: Outcome = pickle.load(process.stdout)
                return outcome
        return None

    def _start(self) -> subprocess.Popen[bytes]:
        # With -P and our own search path, it imports what we did, and nothing from the working folder.
        process = self._processes[threading.get_ident()] = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        return process

    def kill(self) -> None:
        for process in list(self._processes.values()):
            process.kill()

    def close(self) -> None:
        for process in self._processes.values():
            with suppress(OSError), process:  # Leaving the block closes its pipes and waits for it.
                process.kill()


def serve() -> None:
    """Answer tasks until the process that sends them has gone."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with suppress(EOFError):
        while True:
            pickle.dump(_carry_out(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
