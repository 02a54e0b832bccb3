"""Errors in the wordings of many providers, most of them from public bug reports. The causes are model-labelled."""

import pytest

import inspector
from inspector.integrity.api_errors import Cause, cause_of
from tests.support.stuck import fail, refusal, started

WORDINGS = {
    Cause.TOO_MANY_TOKENS: [
        "Prompt is too long",
        "400 This model's maximum context length is 131072 tokens. However, you requested 131125 tokens.",
        "Input length 131393 exceeds the maximum allowed input length of 131040 tokens.",
        "input length and max_tokens exceed context limit: 170636 + 34048 > 200000, decrease input length",
        "The input (400013 tokens) is longer than the model's context length (262144 tokens).",
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
        "Your input exceeds the context window of this model",
        "API Error: 400 Input is too long for requested model.",
    ],
    Cause.TOO_MANY_BYTES: [
        'API Error: 413 {"error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}',
        "Request too large (max 32MB). Accumulated images and attachments pushed the request over the limit.",
        "413 status code (no body)",
        "unexpected status 413 Payload Too Large: <html>",
    ],
    Cause.CALL_ID: [
        "messages.5.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
        "Invalid 'input[7].call_id': string too long. Expected a string with maximum length 64",
        "400 Invalid 'messages[2].tool_calls[0].id': string too long. Expected a string with maximum length 40",
        "HTTP 500: Tool call id was call_49c89af0 but must be a-z, A-Z, 0-9, with a length of 9",
    ],
    Cause.TOOL_REFERENCE: ["API Error: 400 Tool reference 'mcp__billing__quota' not found in available tools"],
    Cause.SERVER_TOOL: ["unexpected `tool_use_id` found in `advisor_tool_result` blocks: srvtoolu_017T."],
    Cause.TOOL_PAIRING: [
        "messages.5: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_01L",
        "API Error: 400 due to tool use concurrency issues. Run /rewind to recover the conversation.",
        "No tool output found for function call call_9.",
    ],
    Cause.MEDIA: [
        refusal("messages.57.content.2.image.source.base64: image cannot be empty"),
        refusal("messages.4.content.0.tool_result.content.0.image.source.base64: image exceeds 5 MB maximum"),
        refusal("A maximum of 100 PDF pages may be provided."),
        "Image was too large. Double press esc to go back and try again with a smaller image.",
    ],
    Cause.THINKING: [refusal("`thinking` or `redacted_thinking` blocks in the latest message cannot be modified")],
    Cause.EMPTY_CONTENT: [refusal("messages: text content blocks must be non-empty")],
    Cause.POLICY: ["API Error: Claude Code is unable to respond to this request, which violates our Usage Policy"],
    Cause.RATE_LIMIT: [
        "You've hit your session limit · resets 7:20pm (Europe/Brussels)",
        "ThrottlingException: Too many tokens, please wait before trying again.",
        "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 41000.",
        "API Error: 429 (no body)",
    ],
    Cause.BILLING: ["Credit balance is too low", '429 {"error":{"code":"insufficient_quota"}}'],
    Cause.LOGIN: ["Invalid API key · Please run /login", "API Error: 401 nope"],
    Cause.MODEL: ['API Error: 404 {"error":{"type":"not_found_error","message":"model: claude-x"}}'],
    Cause.SETTING: [refusal("tools.17.custom.input_schema: JSON schema is invalid")],
    Cause.OUTPUT_LIMIT: ["API Error: Claude's response exceeded the 32000 output token maximum."],
    Cause.OUTAGE: [
        "API error 529, retried",
        "API Error: Request timed out. It took too long.",
        "stream disconnected before completion",
        "API Error: 502 <html>The document has an image</html>",
    ],
    Cause.OTHER_REFUSAL: [refusal("The stream of consciousness is out of range")],
    Cause.UNKNOWN: ["Ein Fehler ist aufgetreten"],
}


@pytest.mark.parametrize("cause", WORDINGS, ids=lambda cause: cause.name)
def test_the_cause_is_found_in_any_wording(cause):
    assert {error: cause_of(error).name for error in WORDINGS[cause]} == dict.fromkeys(WORDINGS[cause], cause.name)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (refusal("This model's maximum context length is 131072 tokens."), "Compact"),
        ("API Error: 413 Request Entity Too Large", "--clear-images"),
        (refusal("Could not process image"), "inspector repair"),
        ("Invalid API key · Please run /login", "log in"),
    ],
)
def test_a_finding_gives_the_advice_that_fits(tmp_path, config, error, advice):
    [finding] = inspector.open(fail(started(), error).write(tmp_path), config).findings()
    assert finding.kind == "api_error" and advice in finding.advice
