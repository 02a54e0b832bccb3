"""The made-up Python service that the samples work on, and the changes that they make to it."""

from string import Template
from typing import NamedTuple

MODULE = '''"""Stores ${many} and moves them through their states."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ${app} import events, gateway
from ${app}.db import Database, Row
from ${app}.errors import Conflict, GatewayTimeout, NotFound

log = logging.getLogger(__name__)

MAX_ATTEMPTS = ${attempts}
STALE_AFTER = timedelta(hours=${hours})
TRANSITIONS = {
    "draft": {"pending", "cancelled"},
    "pending": {"confirmed", "failed", "expired"},
    "failed": {"pending"},
}


@dataclass(frozen=True)
class ${One}:
    id: int
    account_id: int
    ${field}: int
    state: str
    created_at: datetime
    reference: str | None = None

    @classmethod
    def from_row(cls, row: Row) -> "${One}":
        return cls(**{name: row[name] for name in cls.__dataclass_fields__})


class ${One}Service:
    def __init__(self, db: Database) -> None:
        self.db = db

    def get(self, ${one}_id: int) -> ${One}:
        row = self.db.one("SELECT * FROM ${many} WHERE id = %s", ${one}_id)
        if row is None:
            raise NotFound(f"no ${one} {${one}_id}")
        return ${One}.from_row(row)

    def page(self, account_id: int, offset: int = 0, limit: int = ${page}) -> list[${One}]:
        query = "SELECT * FROM ${many} WHERE account_id = %s ORDER BY id OFFSET %s LIMIT %s"
        return [${One}.from_row(row) for row in self.db.all(query, account_id, offset, limit)]

    def create(self, account_id: int, ${field}: int) -> ${One}:
        if ${field} <= 0:
            raise ValueError("${field} must be positive")
        row = self.db.insert("${many}", account_id=account_id, ${field}=${field}, state="draft")
        events.publish("${one}.created", id=row["id"])
        return ${One}.from_row(row)

    def move(self, ${one}_id: int, state: str) -> ${One}:
        ${one} = self.get(${one}_id)
        if state not in TRANSITIONS.get(${one}.state, ()):
            raise Conflict(f"a {${one}.state} ${one} cannot become {state}")
        self.db.run("UPDATE ${many} SET state = %s WHERE id = %s", state, ${one}_id)
        events.publish(f"${one}.{state}", id=${one}_id)
        return self.get(${one}_id)

    def submit(self, ${one}_id: int) -> ${One}:
        ${one} = self.move(${one}_id, "pending")
        for attempt in range(1, MAX_ATTEMPTS + 1):
            try:
                reply = gateway.post("/${many}", ${field}=${one}.${field})
            except GatewayTimeout:
                log.warning("${one} %s timed out on attempt %s", ${one}_id, attempt)
                continue
            self.db.run("UPDATE ${many} SET reference = %s WHERE id = %s", reply.reference, ${one}_id)
            return self.move(${one}_id, "confirmed")
        return self.move(${one}_id, "failed")

    def expire_stale(self) -> int:
        cutoff = datetime.now() - STALE_AFTER
        rows = self.db.all("SELECT * FROM ${many} WHERE state = 'pending'")
        stale = [row for row in rows if row["created_at"] < cutoff]
        for row in stale:
            self.move(row["id"], "expired")
        return len(stale)
'''

TESTS = """import pytest

from ${app}.errors import Conflict, NotFound
from ${app}.${many} import MAX_ATTEMPTS, STALE_AFTER, ${One}Service


@pytest.fixture
def service(db):
    return ${One}Service(db)


def test_a_new_${one}_is_a_draft(service, account):
    ${one} = service.create(account.id, ${value})
    assert (${one}.state, ${one}.${field}) == ("draft", ${value})


def test_${field}_must_be_positive(service, account):
    with pytest.raises(ValueError, match="positive"):
        service.create(account.id, 0)


def test_an_unknown_${one}_is_not_found(service):
    with pytest.raises(NotFound):
        service.get(404)


def test_submitting_confirms(service, account, fake_gateway):
    ${one} = service.submit(service.create(account.id, ${value}).id)
    assert ${one}.state == "confirmed"
    assert ${one}.reference == fake_gateway.accepted[0].reference


def test_a_cancelled_${one}_stays_cancelled(service, account):
    ${one} = service.move(service.create(account.id, ${value}).id, "cancelled")
    with pytest.raises(Conflict):
        service.move(${one}.id, "pending")


def test_gives_up_after_the_last_attempt(service, account, fake_gateway):
    fake_gateway.time_out(times=MAX_ATTEMPTS)
    assert service.submit(service.create(account.id, ${value}).id).state == "failed"
"""


class Change(NamedTuple):
    """One kind of fix. Every text is a template over a resource's names."""

    task: str
    pattern: str  # finds the code to change
    old: str
    new: str
    test: str  # fails before the change; its last line is the one that fails
    error: str
    thought: str
    outcome: str


IDEMPOTENT = Change(
    "Make ${one} retries idempotent",
    "gateway.post",
    '                reply = gateway.post("/${many}", ${field}=${one}.${field})',
    '                key = f"${one}-{${one}.id}"  # the same on every attempt\n'
    '                reply = gateway.post("/${many}", ${field}=${one}.${field}, idempotency_key=key)',
    "def test_a_retried_${one}_is_accepted_once(service, account, fake_gateway):\n"
    "    fake_gateway.accept_then_time_out(times=1)\n"
    "    service.submit(service.create(account.id, ${value}).id)\n"
    "    assert len(fake_gateway.accepted) == 1",
    "AssertionError: assert 2 == 1",
    "A timeout does not mean that the gateway refused the ${one}: it may have accepted it and lost the reply. "
    "submit() then posts again, up to ${attempts} times, and nothing tells the gateway that it is the same ${one}. "
    "The key has to be stable across attempts and across restarts, so it must come from the row, not from uuid4().",
    "`${One}Service.submit` sends the same idempotency key on every attempt, so a retried ${one} is accepted once.",
)
GUARDED = Change(
    "Guard ${one} state changes against races",
    "SET state",
    '        self.db.run("UPDATE ${many} SET state = %s WHERE id = %s", state, ${one}_id)',
    '        query = "UPDATE ${many} SET state = %s WHERE id = %s AND state = %s"\n'
    "        if not self.db.run(query, state, ${one}_id, ${one}.state).rowcount:\n"
    '            raise Conflict(f"${one} {${one}_id} was changed by another worker")',
    "def test_two_workers_cannot_both_claim_one_${one}(service, account, race):\n"
    "    ${one} = service.create(account.id, ${value})\n"
    '    outcomes = race(lambda: service.move(${one}.id, "pending"), workers=2)\n'
    "    assert outcomes.conflicts == 1",
    "AssertionError: assert 0 == 1",
    "move() reads the ${one}, checks the transition and then writes, with no lock in between. Two workers can both "
    "see a draft and both go on. SELECT FOR UPDATE would hold the row during the gateway call; a compare-and-set in "
    "the UPDATE costs nothing and tells the loser at once.",
    "`${One}Service.move` is now a compare-and-set: the second worker gets a `Conflict` instead of a duplicate event.",
)
AWARE = Change(
    "Use aware datetimes in ${many}",
    "datetime.now()",
    "        cutoff = datetime.now() - STALE_AFTER",
    "        cutoff = datetime.now(UTC) - STALE_AFTER",
    "def test_a_stale_${one}_expires_in_any_time_zone(service, account, clock):\n"
    '    service.move(service.create(account.id, ${value}).id, "pending")\n'
    '    clock.advance(STALE_AFTER * 2, zone="Pacific/Auckland")\n'
    "    assert service.expire_stale() == 1",
    "TypeError: can't compare offset-naive and offset-aware datetimes",
    "${many}.created_at is a timestamptz now, so the driver returns aware values, while the cutoff in expire_stale() "
    "is still naive local time. Stripping tzinfo would hide the error and expire ${many} at the wrong hour on any "
    "server outside UTC. The cutoff itself has to be aware.",
    "`${One}Service.expire_stale` compares in UTC, so ${many} expire after ${hours} hours wherever the worker runs.",
)
KEYSET = Change(
    "Page ${many} by cursor",
    "OFFSET",
    "    def page(self, account_id: int, offset: int = 0, limit: int = ${page}) -> list[${One}]:\n"
    '        query = "SELECT * FROM ${many} WHERE account_id = %s ORDER BY id OFFSET %s LIMIT %s"\n'
    "        return [${One}.from_row(row) for row in self.db.all(query, account_id, offset, limit)]",
    "    def page(self, account_id: int, after: int = 0, limit: int = ${page}) -> list[${One}]:\n"
    '        query = "SELECT * FROM ${many} WHERE account_id = %s AND id > %s ORDER BY id LIMIT %s"\n'
    "        return [${One}.from_row(row) for row in self.db.all(query, account_id, after, limit)]",
    "def test_a_page_of_${many}_starts_after_the_cursor(service, account):\n"
    "    first, second = (service.create(account.id, ${value}) for _ in range(2))\n"
    "    assert service.page(account.id, after=first.id) == [second]",
    "TypeError: ${One}Service.page() got an unexpected keyword argument 'after'",
    "OFFSET makes Postgres read and throw away every earlier row, which is why deep pages of ${many} are slow, and "
    "rows shift between pages when one is deleted. The order is already by id, so the last id is a complete cursor "
    "and the (account_id, id) index serves it.",
    "`${One}Service.page` takes `after` instead of `offset`; a deep page of ${many} is now one index range scan.",
)


class Resource:
    """A module of the service with its tests."""

    def __init__(self, app, spec, pick):
        self.one, field = spec.split(":")
        self.many = self.one + "s"
        self.module, self.tests = f"src/{app}/{self.many}.py", f"tests/test_{self.many}.py"
        self._names = {
            "app": app,
            "one": self.one,
            "One": self.one.title(),
            "many": self.many,
            "field": field,
            "attempts": pick.choice([3, 4, 5]),
            "hours": pick.choice([2, 6, 24, 48]),
            "page": pick.choice([25, 50, 100]),
            "value": pick.choice([4, 12, 30, 250, 1200]),
        }

    def fill(self, template):
        return Template(template).substitute(self._names)
