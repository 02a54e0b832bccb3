"""What the user can choose about an export of the conversation."""

from dataclasses import dataclass

from inspector.errors import BadInput

TOOL_OUTPUTS = ("short", "full", "none")


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """What goes into the file. A round is one request to the model. Raises `BadInput` for a value that cannot be."""

    rounds: tuple[int, int] | None = None  # the first and the last; None for all
    history: bool | None = None  # what is no longer in the context; None: yes, unless a plan does more than redact
    thinking: bool = False
    tool_output: str = "short"  # one of `TOOL_OUTPUTS`
    keep_secrets: bool = False  # Likely credentials are masked unless this is set.
    redact: tuple[str, ...] = ()  # exact texts to take out everywhere

    def __post_init__(self) -> None:
        if self.tool_output not in TOOL_OUTPUTS:
            raise BadInput(f"tool_output must be one of {', '.join(TOOL_OUTPUTS)}, not {self.tool_output!r}")
        if self.rounds and not 1 <= self.rounds[0] <= self.rounds[1]:
            raise BadInput("rounds are numbered from 1, and a range cannot run backwards")
        if isinstance(self.redact, str):
            raise BadInput("redact takes a list of texts, not one text")
        if not all(text.strip() for text in self.redact):
            raise BadInput("the text to redact is empty")
