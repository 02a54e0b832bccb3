"""The transcripts and beats of the scenes, each made once."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.demo import SCENES


@cache
def transcript(name):
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return SCENES[name].transcript(Path(folder))


@cache
def script(name):
    return SCENES[name].script(Workspace.open(transcript(name), Config()))
