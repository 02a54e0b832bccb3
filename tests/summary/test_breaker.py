from contextlib import suppress

import pytest

from inspector.errors import NothingToDo, Refused
from inspector.llm.failures import BreakerOpen, Cancelled, ModelFailure
from inspector.summary.llm.breaker import Breaker


def attempt(breaker, *failures):
    """Make one attempt for each argument; None is a success."""
    for failure in failures:
        with suppress(Refused), breaker.counting():
            if failure:
                raise failure


def test_failures_in_a_row_open_it_until_it_is_reset():
    breaker, failure = Breaker("api", 3), ModelFailure("no")
    attempt(breaker, failure, failure, None, failure, failure)
    assert not breaker.is_open
    attempt(breaker, failure)
    with pytest.raises(BreakerOpen, match="the api summariser failed 3 times in a row"), breaker.counting():
        pytest.fail("the block ran")
    assert breaker.is_open
    breaker.reset()
    assert not breaker.is_open


@pytest.mark.parametrize("other", [Cancelled(), NothingToDo("no text")])
def test_what_is_not_the_models_fault_neither_counts_nor_resets(other):
    breaker = Breaker("api", 2)
    attempt(breaker, ModelFailure("no"), other)
    assert not breaker.is_open
    attempt(breaker, ModelFailure("no"))
    assert breaker.is_open


def test_a_limit_of_zero_is_off():
    breaker = Breaker("api", 0)
    attempt(breaker, *[ModelFailure("no")] * 5)
    assert not breaker.is_open
