"""What the commands `replay` and `demo` are made of: a transcript that is played into a file, and scripted scenes."""

from inspector.demo import SCENES as SCENES
from inspector.demo import demo_config as demo_config
from inspector.demo.replay import Playback as Playback
