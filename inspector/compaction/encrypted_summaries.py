"""Warns about a summary that the model can read but we cannot, as Codex's are when OpenAI's servers write them."""

from collections.abc import Iterator

from inspector.compaction.draft import Draft
from inspector.notices import Notice
from inspector.transcript.model import is_summary
from inspector.transcript.write_spec import Copy


def about_encrypted_summaries(draft: Draft) -> Iterator[Notice]:
    """Yield a notice if the write loses such a summary, or keeps one that a redaction cannot reach."""
    session = draft.workspace.session
    summaries = [item.entries[item.lead] for item in session.live if is_summary(item.key)]
    encrypted = {entry for entry, bodies in session.read(summaries) if any(body.is_encrypted for body in bodies)}
    if not encrypted:
        return
    kept = {part.entry for part in draft.assembly.parts if isinstance(part, Copy) and not part.rewrites}
    if encrypted - kept:
        yield Notice(
            "encrypted_summary_lost",
            f"Warning: {session.format.client}'s own summary is encrypted, so ours cannot repeat what it says. "
            "A plan that keeps it and summarises only rounds loses none of it.",
        )
    if encrypted & kept and draft.plan.redactions:
        yield Notice("encrypted_summary_kept", "Warning: the kept encrypted summary may hold what was redacted.")
