"""Carries the skills of summarised rounds over into the new context, as the client does after its own compaction.

A *skill* is a set of instructions that was loaded by name, and that the model follows from then on.
"""

from inspector.compaction.workspace import Workspace
from inspector.plan.plan import Plan
from inspector.text import CUT_NOTE, cut_note, place_of
from inspector.transcript.model import Skill, round_number_of
from inspector.transcript.session import Session
from inspector.transcript.write_spec import Addition, AdditionKind

_TOKENS_EACH = 5_000  # A longer skill loses its end.
_TOKENS_IN_ALL = 25_000


def carried_skills(workspace: Workspace, plan: Plan) -> Addition | None:
    """Return a message with the skills that only the summarised rounds hold, the latest first, or None for none."""
    session, count_tokens = workspace.redacted_session(plan.redactions), workspace.context.estimator.text
    skills = _skills_in(session, plan.summarised)
    for name in _skills_in(session, plan.kept) if skills else ():
        skills.pop(name, None)
    # A plan that shortens its summary to meet a target size has no more room for skills than for the summary.
    tokens_left = _TOKENS_IN_ALL if plan.summary_chars is None else plan.summary_chars // 3
    carried = []
    for skill, round_number in reversed(skills.values()):
        tokens = count_tokens(skill.content)
        if tokens > _TOKENS_EACH and not CUT_NOTE.search(skill.content):
            start = skill.content[: len(skill.content) * _TOKENS_EACH // tokens].rpartition("\n")[0]
            note = cut_note(len(skill.content) - len(start), place_of(round_number, session.short_id))
            skill, tokens = skill._replace(content=f"{start}\n{note}"), _TOKENS_EACH
        if tokens <= tokens_left:
            tokens_left -= tokens
            carried.append(skill)
    if not carried:
        return None
    text = "\n".join(f'<skill name="{name}" location="{path}">\n{content}\n</skill>' for name, path, content in carried)
    return Addition(AdditionKind.SKILLS, text, count_tokens(text), skills=carried)


def _skills_in(session: Session, keys: tuple[int, ...]) -> dict[str, tuple[Skill, int]]:
    """Return the latest form of each skill in these items by name, with its round, the least recently loaded first."""
    rounds = {
        entry: round_number_of(key) or 0
        for key in keys
        for entry in session.item(key).entries
        for block in entry.blocks
        if block.has_skills
    }
    skills: dict[str, tuple[Skill, int]] = {}
    for entry, bodies in session.read(rounds):
        for skill in (skill for body in bodies for skill in body.skills):
            skills.pop(skill.name, None)
            skills[skill.name] = skill, rounds[entry]
    return skills
