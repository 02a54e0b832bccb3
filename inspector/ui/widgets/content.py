"""Turns blocks into text that is good to read, with diffs for edits and colours for code.

A *block* is one piece of a message, such as a tool call, and a *body* is a block with its content. An *item* is a round
(one request to the model) or a summary. Highlighting is slow, so workers call these functions.
"""

from collections.abc import Mapping
from pathlib import PureWindowsPath

from rich.style import Style
from rich.text import Text

from inspector.api.reading import abandoned_prompts, diff_of
from inspector.api.viewing import FILE_ACTIONS, SizedItem
from inspector.plan.plan import Replacement, ReplacementKind
from inspector.quantities import count_of
from inspector.text import one_line, sanitise_for_terminal
from inspector.transcript.model import Block, BlockKind, Body, Item, block_ref
from inspector.transcript.session import Session
from inspector.ui.look import Colours, plain

_NAMES = {BlockKind.USER: "You", BlockKind.COMMAND: "You ran", BlockKind.TEXT: "Reply", BlockKind.ERROR: "API error"}
_BRIEF_LINES = {  # How many lines of each kind of block an overview shows.
    BlockKind.USER: 30,
    BlockKind.TEXT: 40,
    BlockKind.SUMMARY: 200,
    BlockKind.CALL: 30,
    BlockKind.RESULT: 24,
    BlockKind.THINKING: 8,
}
_QUIET = (BlockKind.THINKING, BlockKind.INJECTED, BlockKind.SETUP)  # These are shown in the muted colour.
_CHARS_A_LINE = 200  # An excerpt ends after this many characters for each line that it may have.
_MOST_BLOCKS = 40
_MOST_FOLDERS = 3
_MOST_HIGHLIGHTED_CHARS = 60_000


def block_title(block: Block, colours: Colours) -> Text:
    """Return one line that says what a block is, such as a tool's name with its file."""
    if block.kind is BlockKind.CALL:
        target = _last_folders(block.target) if block.action in FILE_ACTIONS else block.target
        return Text.assemble((f"▸ {one_line(block.tool, 60)} ", f"bold {colours.accent}"), one_line(target))
    if block.kind is BlockKind.RESULT:
        name = "✗ Failed" if block.error else "◂ Result"
        return Text.assemble(
            (f"{name} ", colours.bad if block.error else colours.teal), (one_line(block.tool, 60), colours.muted)
        )
    styles = {
        BlockKind.USER: f"bold {colours.good}",
        BlockKind.TEXT: "bold",
        BlockKind.SUMMARY: colours.summary,
        BlockKind.ERROR: colours.bad,
    }
    name = _NAMES.get(block.kind) or one_line(block.tool or block.kind, 60).replace("_", " ").capitalize()
    return Text(name, styles.get(block.kind, colours.muted))


def body_text(body: Body, colours: Colours, most_lines: int) -> Text:
    """Return the start of a block's content, in the form that suits its kind."""
    block, text = body.block, body.text
    if block.kind is BlockKind.THINKING and not text:
        return Text("(hidden, yet it fills the context)", colours.muted)
    language = ""
    if body.changes and body.changes[0].old is not None:
        text, language = "\n".join(map(diff_of, body.changes)), "diff"
    elif body.changes or body.file:
        text = body.file.content if body.file else body.changes[0].new
        language = body.file.path if body.file else block.target
    elif body.command:
        text, language = body.command, "command.sh"
    elif body.todos and block.kind is BlockKind.CALL:
        text = "\n".join(
            f"{'☑' if todo.status == 'completed' else '☐'} {todo.text or todo.status}" for todo in body.todos
        )
    return excerpt(text, language, colours, most_lines, colours.muted if block.kind in _QUIET else "")


def excerpt(text: str, language: str, colours: Colours, most_lines: int, style: str = "") -> Text:
    """Return the first lines of a text, and how many follow. `language` is "diff", a file's name, or "" for none."""
    shown = "\n".join(text[: most_lines * _CHARS_A_LINE].split("\n")[:most_lines])
    code = sanitise_for_terminal(shown.rstrip("\r")).expandtabs(4)  # The cut may fall inside a CRLF.
    if language == "diff":
        styles = {"+": colours.good, "-": colours.bad, "@": colours.muted}
        result = Text("\n").join(Text(line, styles.get(line[:1], "")) for line in code.split("\n"))
    else:
        result = (
            highlighted(code, language, colours)
            if language and len(code) < _MOST_HIGHLIGHTED_CHARS
            else Text(code, style)
        )
    result.rstrip()
    if rest := text[len(shown) :].strip():
        result.append(f"\n… {count_of(rest.count(chr(10)) + 1, 'more line')}", colours.muted)
    return result


def item_text(
    session: Session, item: Item, sized: SizedItem | None, replaced: Mapping[str, Replacement], colours: Colours
) -> Text:
    """Return an overview of an item, with the start of each block.

    `sized` gives the tokens of an item that is still in the context; a block that it lacks is no longer
    sent. `replaced` holds the blocks that the plan clears or edits, by their names.
    """
    sizes = dict(zip(sized.refs, sized.sizes, strict=True)) if sized else {}
    parts, abandoned = [], abandoned_prompts(session, item)
    for entry, bodies in session.read(item.entries[:_MOST_BLOCKS]):
        for position, body in enumerate(bodies):
            block, ref = body.block, block_ref(entry, position)
            if block.kind in (BlockKind.SETUP, BlockKind.INJECTED) and not block.size:
                continue
            title = block_title(block, colours)
            if ref in sizes:
                title.append(f"  ~{sizes[ref]:,}", colours.muted)
            elif block.is_mid_turn:
                title.append("  typed in mid-turn; a resume does not send it", colours.warning)
            elif entry in abandoned:
                title.append("  abandoned", colours.warning)
            elif sized:
                title.append("  a resume does not send it", colours.warning)
            if body.agent_id or body.saved_output:
                title.append(f"  ↳ {'subagent' if body.agent_id else 'saved output'}", colours.summary)
            content = body_text(body, colours, _BRIEF_LINES.get(block.kind, 3))
            if replacement := replaced.get(ref):
                title.append(f"  ✂ {replacement.how} in the plan", colours.warning)
                content = plain(replacement.text) if replacement.how is ReplacementKind.EDITED else content
            parts.append(title if _fits_in_title(body) else Text("\n").join([title, content]))
    if more := len(item.entries[_MOST_BLOCKS:]):
        parts.append(Text(f"… and {count_of(more, 'more record')}", colours.muted))
    return Text("\n\n").join(parts)


def _fits_in_title(body: Body) -> bool:
    """Return whether the block is a call so short that its title says all of it."""
    is_one_line = "\n" not in (body.command or body.text)
    return body.block.kind is BlockKind.CALL and is_one_line and not body.changes and len(body.text) < 150


def _last_folders(path: str) -> str:
    parts = PureWindowsPath(path).parts
    return path if len(parts) <= _MOST_FOLDERS + 1 else "/".join(["…", *parts[-_MOST_FOLDERS:]])


def highlighted(code: str, name: str, colours: Colours) -> Text:
    """Return sanitised code in colours. `name` is that of a language, or of a file with an ending."""
    from rich.syntax import ANSISyntaxTheme, Syntax

    kinds = {"Comment": colours.muted, "Keyword": colours.summary, "Literal String": colours.good}
    kinds |= {
        "Literal Number": colours.high,
        "Name Function": colours.accent,
        "Name Class": colours.teal,
        "Name Tag": colours.accent,
    }
    theme = ANSISyntaxTheme({tuple(kind.split()): Style(color=colour) for kind, colour in kinds.items()})
    return Syntax(code, Syntax.guess_lexer(name) if "." in name else name, theme=theme, word_wrap=True).highlight(code)
