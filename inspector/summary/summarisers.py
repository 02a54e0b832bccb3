"""The summarisers that the user can choose from, and what they have in common.

A summariser writes the nine-section summary that replaces part of a conversation. To add one, write a class that fits
`Summariser` and give it a row in `SUMMARISERS`.

Every command imports this module to list the names, so each summariser imports its machinery only when it is used.
"""

from dataclasses import dataclass
from typing import Protocol

from inspector.summary.disclosure import Disclosure
from inspector.summary.request import SummaryRequest
from inspector.summary.sections import Summary


@dataclass(frozen=True)
class SummaryResult:
    """A summary, with what it cost and what the user should know about it."""

    summary: Summary
    cost_usd: float | None = None  # at list prices; None if no model was used, or its price is not known
    warning: str = ""  # a sentence for the user, if the summary had to leave rounds out


class Summariser(Protocol):
    """A way of writing a summary. It keeps no state, so one instance serves every session and thread."""

    @property
    def name(self) -> str:
        """The word by which the user chooses it, which is also its key in `SUMMARISERS`."""

    @property
    def description(self) -> str:
        """A few words for a menu."""

    def disclose(self, request: SummaryRequest) -> Disclosure | None:
        """Describe what `summarise` would send, or return None if nothing would leave the machine.

        This sends nothing. It raises `Refused` if `summarise` could not work, as when credentials are missing.
        """

    def summarise(self, request: SummaryRequest) -> SummaryResult:
        """Write the summary, blocking until it is done. This changes no file, and raises `Refused` if it fails."""


class OfflineSummariser:
    """The summariser that picks facts out of the transcript and needs no model."""

    name = "offline"
    description = "built from the transcript; nothing leaves this machine"

    def disclose(self, request: SummaryRequest) -> None:
        """Return None, because nothing leaves the machine."""
        return

    def summarise(self, request: SummaryRequest) -> SummaryResult:
        """Build the summary from the transcript."""
        from inspector.summary.offline.summariser import summarise

        return SummaryResult(summarise(request))


@dataclass(frozen=True)
class ModelSummariser:
    """A summariser that asks a model. Its name is also that of the backend through which it reaches the model."""

    name: str
    description: str

    def disclose(self, request: SummaryRequest) -> Disclosure:
        """Describe what would be sent, and its price. Raises `Refused` if credentials are missing."""
        from inspector.summary.llm.summariser import disclose_summary

        return disclose_summary(request, self.name)

    def summarise(self, request: SummaryRequest) -> SummaryResult:
        """Send the rounds to the model, and return its summary. Raises `Refused` if no usable one comes."""
        from inspector.summary.llm.summariser import summarise_by_model

        written = summarise_by_model(request, self.name)
        return SummaryResult(written.summary, written.cost_usd, written.warning)


SUMMARISERS: dict[str, Summariser] = {
    "offline": OfflineSummariser(),
    "api": ModelSummariser("api", "a model, through the Anthropic API with your key"),
    "claude": ModelSummariser("claude", "a model, through your own claude -p and its login"),
}
