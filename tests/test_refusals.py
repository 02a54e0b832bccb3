import pytest

from inspector.integrity.api_errors import Cause, cause_of
from inspector.llm import failures
from inspector.llm.failures import is_limit_notice
from inspector.refusals import TooLong, too_long


@pytest.mark.parametrize(
    ("error", "limit"),
    [
        ("Prompt is too long", 0),
        ('400 {"error":{"message":"prompt is too long: 213462 tokens > 200000 maximum"}}', 200_000),
        (r"prompt is too long: 213462 tokens \u003e 200000 maximum", 200_000),
        ("Prompt is too long · the request is ~140000 tokens (limit 131072) but this conversation", 131_072),
        ("input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000, decrease", 200_000),
        ("400 This model's maximum context length is 131072 tokens. However, you requested 131125 tokens.", 131_072),
        ("Input length (265330) exceeds model's maximum context length (262144).", 262_144),
        ("Requested token count exceeds the model's maximum context length of 131,072 tokens", 131_072),
        ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", 1_048_575),
        ("This model's maximum prompt length is 131072 but the request contains 537812 tokens", 131_072),
        ("Input length 300000 exceeds the maximum allowed input length of 262144 tokens.", 262_144),
        ("The input (140000 tokens) is longer than the model's context length (131072 tokens).", 131_072),
        ("prompt token count of 140000 exceeds the limit of 128000", 128_000),
        ("Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 300000", 272_000),
        ("Your request exceeded model token limit: 262144 (requested: 291351)", 262_144),
        ("Prompt contains 140000 tokens, too large for model with 131072 maximum context length", 131_072),
        ("Range of input length should be [1, 129024]", 129_024),
        ("request (9000 tokens) exceeds the available context size (8192 tokens)", 8_192),
        ("prompt too long; exceeded max context length by 5000 tokens", 0),
        ("Your input exceeds the context window of this model", 0),
        ("Codex ran out of room in the model's context window. Start a new thread.", 0),
        ("ValidationException: Input is too long for requested model.", 0),
        ("invalid params, context window exceeds limit (2013)", 0),
        ('{"code":"context_length_exceeded"}', 0),
    ],
)
def test_a_refusal_for_length_and_the_limit_that_it_states(error, limit):
    assert too_long(error) == TooLong(limit)


@pytest.mark.parametrize(
    "error",
    [
        "API Error: 529 Overloaded",
        "This request would exceed your rate limit of 30,000 input tokens per minute",
        "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000",
        "ThrottlingException: Too many tokens, please wait before trying again.",
        "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens",
        "Claude's response exceeded the 32000 output token maximum.",
        '413 {"error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}',
        "image exceeds 5 MB maximum: 6000000 bytes > 5242880 bytes",
        "Invalid 'input[3].call_id': string too long. Expected a string with maximum length 64",
        "The request took too long",
    ],
)
def test_other_errors_are_not_taken_for_one(error):
    assert too_long(error) is None


def test_a_summariser_knows_the_same_wordings():
    refusal = "This model's maximum context length is 131072 tokens. However, you requested 140000 tokens."
    assert isinstance(failures.failure_for_status(400, refusal, ""), failures.TooLong)


@pytest.mark.parametrize("notice", ["You're out of extra usage · resets 3pm", "You've reached your Opus limit"])
def test_a_usage_limit_is_one_to_a_summariser_and_to_check_alike(notice):
    assert is_limit_notice(notice) and cause_of(notice) is Cause.RATE_LIMIT
