"""Headless chromium, which may reach nothing but loopback."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
    # chromium refuses to start as root with its sandbox on.
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
_CHROMIUM = shutil.which("chromium")  # looked up on import, before each test's PATH is scrubbed


def rendered(path):
    """Returns the page's DOM as text, after chromium has loaded it and run its scripts."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command = [_CHROMIUM, *_FLAGS, f"--user-data-dir={home}/profile", "--dump-dom", path.as_uri()]
        environment = os.environ | {"HOME": home}
        run = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=True, timeout=120)
    return run.stdout


@functools.cache
def chromium_starts():
    """Returns whether there is a chromium that works. Its sandbox can fail for a user who may make no namespace."""
    if not _CHROMIUM:
        return False
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        page.write_text("<p>It starts.</p>")
        try:
            return "It starts." in rendered(page)
        except subprocess.SubprocessError:
            return False
