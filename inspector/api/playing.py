"""What the commands `replay` and `demo` are made of: a transcript that is played into a file, and scripted scenes.

A *scene* plays one bundled sample, and its *beats* are the captions at which it stops.
"""

import tempfile
from pathlib import Path

from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.demo import SCENES, Beat, Scene, demo_config
from inspector.demo.replay import Playback

__all__ = ["SCENES", "Beat", "Playback", "Scene", "demo_config", "start_scene"]


def start_scene(scene: Scene, config: Config) -> tuple[Playback, list[Beat]]:
    """Return a playback of the scene's sample into a new file under `config.scratch`, and the scene's beats."""
    folder = Path(tempfile.mkdtemp(dir=config.scratch))
    source = scene.transcript(folder)
    return Playback(source, folder / scene.path.name), scene.script(Workspace.open(source, config))
