"""Compactions and refusals that say nothing about the present model's window must not set it."""

import pytest

import inspector
from tests.support.builder import Builder


def refuse(session, text):
    message = {"role": "assistant", "model": "<synthetic>", "content": [{"type": "text", "text": text}]}
    session.add("assistant", message=message, isApiErrorMessage=True)


@pytest.mark.parametrize(("sizes", "after_413"), [([160_000], False), ([168_000], True), ([39_000, 41_000], True)])
def test_early_compactions_and_recoveries_leave_the_large_window(project, sizes, after_413):
    session = Builder(model="claude-opus-5-6")
    for size in sizes:
        session.prompt("Go.")
        session.reply("Done.", context=size, output=10)
        if after_413:
            refuse(session, "API Error: 413 Request too large")
        session.compact()
    session.prompt("Go on.")
    session.reply("Done.")
    status = inspector.open(session.write(project)).status()
    assert (status.window, status.thresholds.auto_compact, status.level) == (1_000_000, 367_000, "ok")


def test_the_refusal_of_a_model_that_never_replied_is_not_the_earlier_models_limit(project):
    session = Builder(model="claude-opus-5-6")
    session.prompt("Go.")
    session.reply("Done.", context=300_000)
    session.add("attachment", attachment={"type": "model", "identity": {"modelId": "claude-haiku-4-5"}})
    session.prompt("Go on.")
    refuse(session, "API Error: 400 prompt is too long: 300100 tokens > 200000 maximum")
    status = inspector.open(session.write(project)).status()
    assert (status.model, status.window) == ("claude-opus-5-6", 1_000_000)
    assert status.level != "ok"
