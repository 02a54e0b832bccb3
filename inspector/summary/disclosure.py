"""What the user is told before any text leaves the machine: what goes where, and what that may cost."""

import msgspec

from inspector.quantities import count_of


class Disclosure(msgspec.Struct, frozen=True):
    """A description of what a job would send to a model. Making one sends nothing."""

    endpoint: str  # where the text goes, in words, without any login that the address holds
    model: str
    rounds: tuple[int, ...]  # the numbers of the transcript's rounds that the text comes from
    characters: int
    tokens: int  # estimated
    requests: int  # expected; retries come on top
    cost_usd: float | None  # estimated at list prices; None if the model's price is not known
    content: str  # what is sent, in words
    billing: str = ""  # who pays, as a sentence; empty if the requests are free
    secrets: int = 0  # how many different likely secrets the text holds, after the redactions

    @property
    def about_secrets(self) -> str:
        """A warning for a user who can still redact the secrets, or "" if the text holds none."""
        return f"Warning: secrets in {self.content} are sent unless you redact them." if self.secrets else ""

    @property
    def text(self) -> str:
        """The disclosure as a few sentences for the user."""
        if self.cost_usd is None:
            cost = "Its price is not known"
        elif self.cost_usd == 0:
            cost = "That costs nothing"
        else:
            cost = f"That is {approximate_dollars(self.cost_usd)} at API prices"
        secrets = f" The text holds {count_of(self.secrets, 'likely secret')}." if self.secrets else ""
        return (
            f"Sends {self.content} ({count_of(self.characters, 'character')}, ~{count_of(self.tokens, 'token')}) "
            f"to {self.model} at {self.endpoint}, in {count_of(self.requests, 'request')}. {cost}. {self.billing}"
        ).rstrip() + secrets


def approximate_dollars(dollars: float) -> str:
    """Return an estimated cost in words, such as `about $0.32` or `under $0.01`."""
    return f"about ${dollars:,.2f}" if dollars >= 0.01 else "under $0.01"
