"""An error whose cause lies outside the conversation must not lead to a change of the conversation."""

import pytest

from inspector.integrity.api_errors import Cause, cause_of


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("400 Invalid schema for function 'mcp__x__read_image': array schema missing items", Cause.SETTING),
        ("400 Unrecognized request argument: cache_control (see https://docs.example.com/image)", Cause.SETTING),
        ("400 tools: Tool names must be unique.", Cause.SETTING),
        ("400 context_management: Extra inputs are not permitted", Cause.SETTING),
        ("400 messages.3.content.0.caller: Extra inputs are not permitted", Cause.OTHER_REFUSAL),
        ("400 The tool mcp__x__read_image did something odd", Cause.OTHER_REFUSAL),
        ("400 This organization has been disabled.", Cause.LOGIN),
        ("400 User location is not supported for the API use.", Cause.LOGIN),
        ("400 The provided model identifier is invalid.", Cause.MODEL),
    ],
)
def test_the_cause_is_told_by_the_message_and_not_by_a_name_in_it(error, cause):
    assert cause_of(f"API Error: {error}") is cause
