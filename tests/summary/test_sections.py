import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.summary.layout import Label, entries, listing, with_entries
from inspector.summary.sections import TITLES, USER_MESSAGES, Summary, parse

AWKWARD = [
    *("## 7. Pending Tasks", "\\## 8. Current Work", "7. Pending Tasks:", "**Current Work**", "```", "````message"),
    *("````", "`````message", "- a list", "", "  indented", "text\r", Label.MESSAGES.value, Label.CHANGED.value),
]
texts = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=8).map(lambda lines: "\n".join(lines).strip())


@given(st.tuples(*[texts] * 9))
def test_any_bodies_survive_the_round_trip(bodies):
    assert parse(Summary(bodies).text) == Summary(bodies)


@given(st.lists(texts.filter(bool), min_size=1, max_size=4), texts.filter(bool))
def test_messages_are_verbatim_and_can_be_read_back(messages, added):
    body = with_entries(listing(Label.MESSAGES, messages), Label.MESSAGES, [added])
    text = Summary(("x",) * 9).with_section(USER_MESSAGES, body).text
    assert all(message in text for message in messages)
    assert [entry for _, entry in entries(parse(text).sections[USER_MESSAGES])] == [*messages, added]


@pytest.mark.parametrize("style", ["{}. {}:", "{}. **{}:**", "**{}. {}**", "### {}. {}"])
def test_heading_styles(style):
    text = "\n\n".join(f"{style.format(n, title)}\n   - a{n}\n   - b{n}" for n, title in enumerate(TITLES, 1))
    assert parse(text).sections[3] == "- a4\n- b4"


def test_a_missing_section_is_no_summary():
    assert parse(Summary(("x",) * 9).text.replace("## 5. Problem Solving", "")) is None
