"""The keys that the Session screen has while it plays a replay or a demo scene."""

from typing import TYPE_CHECKING, Any, ClassVar

from textual.binding import Binding

from inspector.errors import BadInput
from inspector.quantities import parse_tokens
from inspector.ui.screens.base import Base, key

if TYPE_CHECKING:  # A session that is only viewed must not pay for the demos.
    from inspector.ui.screens.session.player import Player


class PlayerKeys:
    """Has a method for each key."""

    TITLE = "Play"
    ABOUT = (
        "A transcript is played into a temporary file, which this screen tails. Move the cursor or press space to "
        "pause; every key of a session then works, so try a split of your own."
    )
    BINDINGS: ClassVar[list[Binding]] = [
        key("space", "player('toggle')", "Pause", "Pause, or play on", show=True),
        key("full_stop", "player('skip', 1)", "Step", "Play one round; in a scene, go to the next caption", show=True),
        key("comma", "player('skip', -1)", "Step back", "Go back one round or caption", show=True),
        key("plus,equals_sign", "player('speed', 2)", "More", "Play faster"),
        key("minus", "player('speed', 0.5)", "Less", "Play slower"),
        key("J", "player('seek')", "Jump", "Play from a round"),
    ]

    def __init__(self, page: Base[Any], player: "Player") -> None:
        self._page, self._player = page, player

    def toggle(self) -> None:
        self._player.toggle()

    def skip(self, step: int) -> None:
        self._player.skip(step)

    def speed(self, factor: float) -> None:
        self._player.change_speed(factor)

    def seek(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        def go(answer: str) -> None:
            if (number := parse_tokens(answer)) is None:
                raise BadInput(f"There is no round “{answer}”.")
            self._player.seek(number)

        self._page.show(Ask("Seek", f"A round from 1 to {self._player.playback.rounds:,}"), go)
