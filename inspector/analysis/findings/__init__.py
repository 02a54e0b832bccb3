"""Finds what went wrong in a session, or cost more than it had to.

A *finder* is a function that looks at a session and yields a `Finding` for each case of one kind of trouble. To add a
kind, write a finder and give it a row in `FINDERS`. The `explain` command, the app and the export then show it.
"""

from collections.abc import Callable, Iterable

import msgspec

from inspector.analysis.drops import silent_drops
from inspector.analysis.findings import cache, failures, reads, secrets, size_changes
from inspector.analysis.findings.finding import Finding
from inspector.analysis.secrets import masker_for
from inspector.compaction.workspace import Workspace

__all__ = ["FINDERS", "Finder", "Finding", "find_findings", "silent_drops"]

Finder = Callable[[Workspace], Iterable[Finding]]

# Each finder is listed under the `kind` of its findings. Findings of the same round are shown in this order.
FINDERS: dict[str, Finder] = {
    "spike": size_changes.find_spikes,
    "repeated_read": reads.find_repeated_reads,
    "failing_loop": failures.find_failing_loops,
    "cache_miss": cache.find_cache_misses,
    "context_drop": size_changes.find_context_drops,
    "quick_compactions": size_changes.find_quick_compactions,
    "reread_after_compaction": reads.find_rereads_after_compaction,
    "failed_compaction": failures.find_failed_compactions,
    "api_error": failures.find_api_errors,
    "secret": secrets.find_exposed_secrets,
}

_MOST_OF_A_KIND = 4


def find_findings(workspace: Workspace) -> list[Finding]:
    """Run every finder on the workspace's session, and return the largest few findings of each, ordered by round."""
    findings: list[Finding] = []
    for finder in FINDERS.values():
        findings += _largest_few(finder(workspace))
    mask = masker_for(workspace.session, workspace.config)
    masked = (msgspec.structs.replace(finding, subject=mask(finding.subject)) for finding in findings)
    return sorted(masked, key=lambda finding: finding.round)


def _largest_few(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings with the most tokens. If any are left out, the last one returned says how many."""
    ranked = sorted(findings, key=lambda finding: finding.tokens, reverse=True)
    shown, left_out = ranked[:_MOST_OF_A_KIND], ranked[_MOST_OF_A_KIND:]
    if left_out:
        text = f"{shown[-1].text} (And {len(left_out)} more of this kind, none larger.)"
        shown[-1] = msgspec.structs.replace(shown[-1], text=text)
    return shown
