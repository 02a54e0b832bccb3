"""Shares tasks among several processes, one for each core.

Each worker is a process that runs `serve`, which answers pickled tasks on its standard streams. `multiprocessing`
would run a caller's script again in each worker, cannot start under the app, and leaves workers behind after a kill.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Generic, TypeVar

_MOST_WORKERS = 8
_OBJECTS_BETWEEN_COLLECTIONS = 400_000

Task = TypeVar("Task")
Result = TypeVar("Result")


def share_out(
    work: Callable[[Task], Result], tasks: Sequence[Task], most_workers: int
) -> Generator[tuple[Task, Result], None, None]:
    """Yield each task with what `work` makes of it, in no set order. Closing the generator ends the work.

    `work`, the tasks and the results must be fit for `pickle`. This process does the work itself if there would be only
    one worker, and it does any task whose worker fails.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cores, _MOST_WORKERS, len(tasks), most_workers)
    if count < 2:
        yield from ((task, work(task)) for task in tasks)
        return
    workers = _Workers(work)
    threads = ThreadPoolExecutor(count)
    try:
        asked = {threads.submit(workers.ask, task): task for task in tasks}
        for answer in as_completed(asked):
            result = answer.result()
            yield asked[answer], work(asked[answer]) if result is None else result
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        workers.kill()
        threads.shutdown()
        workers.close()


class _Workers(Generic[Task, Result]):
    """One process for each thread that asks."""

    def __init__(self, work: Callable[[Task], Result]) -> None:
        self._work = work
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def ask(self, task: Task) -> Result | None:
        """Return the task's result, or None if this thread's process has died or cannot be started."""
        with suppress(OSError, EOFError, pickle.PickleError):
            process = self._processes.get(threading.get_ident())
            messages = [task] if process else [self._work, task]
            process = process or self._start()
            if process.stdin and process.stdout:
                for message in messages:
                    pickle.dump(message, process.stdin)
                process.stdin.flush()
                result: Result = pickle.load(process.stdout)
                return result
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
    """Receive the function that does the work, and then answer tasks until the process that sends them has gone."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with suppress(EOFError):
        work = pickle.load(sys.stdin.buffer)
        while True:
            pickle.dump(work(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
