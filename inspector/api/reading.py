"""What a front end needs to show a session as a conversation. `inspector.analysis.conversation` explains the terms."""

from inspector.analysis.conversation import (
    Form,
    Part,
    Passage,
    Section,
    abandoned_prompts,
    all_passages,
    describe_compaction,
    diff_of,
    passages_of,
    saved_output_file,
    saved_output_of,
    subagent_file,
    subagent_of,
)

__all__ = [
    "Form",
    "Part",
    "Passage",
    "Section",
    "abandoned_prompts",
    "all_passages",
    "describe_compaction",
    "diff_of",
    "passages_of",
    "saved_output_file",
    "saved_output_of",
    "subagent_file",
    "subagent_of",
]
