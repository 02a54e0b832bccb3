"""Runs real coding clients where they can reach nothing: no network but loopback, and a throw-away home.

`run_sandboxed` starts this module in a new Linux network namespace. There `main` switches loopback on and becomes the
command. Each run has a loopback of its own, so a fake server and its client must be started by the same command.
"""

import functools
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
# These are looked up on import, before each test's PATH is scrubbed.
NODE, _UNSHARE = shutil.which("node"), shutil.which("unshare")
_NO_TELEMETRY = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
)
_PATIENCE_SECONDS = 900
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1  # from Linux's sockios.h and if.h


def _in_new_network():
    # Only root may make a network namespace, so any other user first becomes root of a user namespace.
    return [_UNSHARE, "--net"] if os.geteuid() == 0 else [_UNSHARE, "--net", "--map-root-user"]


@functools.cache
def has_network_namespaces():
    if not _UNSHARE:
        return False
    return subprocess.run([*_in_new_network(), "true"], capture_output=True, check=False).returncode == 0


def run_sandboxed(command, claude=None):
    """Runs the command in the project's folder, and returns its stdout. It must exit with 0.

    None of our variables is passed on. On its PATH, `claude` is the given program, or else one that only fails.
    """
    with tempfile.TemporaryDirectory(prefix="inspector-sandbox-") as scratch:
        home, programs, temporary = (Path(scratch, name).resolve() for name in ("home", "bin", "tmp"))
        for folder in (home / ".claude", programs, temporary):
            folder.mkdir(parents=True)
        (programs / "claude").symlink_to(claude or "/bin/false")
        if NODE:
            (programs / "node").symlink_to(NODE)
        environment = {
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(home / ".claude"),
            "TMPDIR": str(temporary),
            "PATH": f"{programs}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            **dict.fromkeys(_NO_TELEMETRY, "1"),
        }
        run = subprocess.run(
            [*_in_new_network(), sys.executable, "-m", __name__, *map(str, command)],
            cwd=ROOT,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=_PATIENCE_SECONDS,
            check=False,
        )
    assert run.returncode == 0, run.stderr
    return run.stdout


def require_isolation():
    """Exits unless loopback is this process's only way out."""
    # The kernel gives every namespace some tunnel devices, so we look for routes and not for interfaces.
    routes = Path("/proc/self/net/route").read_text().splitlines()[1:]
    if routes:
        raise SystemExit("this must be started by run_sandboxed, with no network")


def main(command):
    import fcntl  # Windows has none, and imports this module to skip its tests.

    require_isolation()
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
