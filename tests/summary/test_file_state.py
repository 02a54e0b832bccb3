from dataclasses import replace

import pytest

from inspector.config import Config, FileSettings
from inspector.summary.facts.file_contents import files_to_restore
from inspector.transcript.model import FileView, block_ref
from tests.support.builder import Builder
from tests.support.summaries import APP, edit

PATH = f"{APP}/src/a.py"
CONTENT = "x = 1\nz = 2\nz = 2\n"


@pytest.fixture
def builder():
    builder = Builder()
    builder.prompt("Go.")
    builder.read(PATH, CONTENT)
    return builder


@pytest.fixture
def restore(builder, tmp_path):
    def run(keep=0, count=5, clear=False, **limits):
        session = builder.open(tmp_path)
        kept = session.live[len(session.live) - keep :]
        cleared = [block_ref(item.entries[-1], 0) for item in kept if clear]
        config = replace(Config(env={}), files=FileSettings(**limits))
        return files_to_restore(session, kept, count, config, len, cleared)

    return run


def partial_read(builder, content):
    file = {"filePath": PATH, "content": content, "numLines": 1, "startLine": 2, "totalLines": 3}
    builder.tool("Read", content, shown={"file": file}, file_path=PATH, offset=2)


def test_edits_are_replayed_however_the_path_is_spelt(builder, restore):
    edit(builder, "src/a.py", "x = 1", "x = 5")
    edit(builder, "src/a.py", "missing", "never", error=True)
    edit(builder, "lib/../src/a.py", "z", "w", replace_all=True)
    assert [(view.content, view.partial) for view in restore()] == [("x = 5\nw = 2\nw = 2\n", False)]


CHANGES = {
    "an edit that does not apply": lambda builder: edit(builder, "src/a.py", "missing"),
    "an ambiguous edit": lambda builder: edit(builder, "src/a.py", "z"),
    "a failed edit that should have applied": lambda builder: edit(builder, "src/a.py", error=True),
    "an edit that the user amended": lambda builder: edit(builder, "src/a.py", shown={"userModified": True}),
    "an edit still running": lambda builder: builder.reply(builder.call("Write", file_path=PATH, content="new")),
    "a change outside": lambda builder: builder.add(
        "attachment", attachment={"type": "edited_text_file", "filename": PATH, "snippet": "1\tx = 9"}
    ),
    "a part that differs": lambda builder: partial_read(builder, "z = 3"),
    "a subagent": lambda builder: builder.tool("Agent", description="Refactor"),
    "another tool": lambda builder: builder.tool("mcp__fs__write_file", path="src/a.py"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_stale_content_is_not_put_back_until_it_is_read_again(builder, restore, change):
    change(builder)
    assert restore() == []
    builder.read(PATH, "fresh")
    assert restore() == [FileView(PATH, "fresh", False)]


@pytest.mark.parametrize(
    ("command", "stale"),
    [
        *((each, True) for each in ("sed -i s/x/y/ src/a.py", "sed -i '' s/x/y/ src/*.py", "echo x >> src/a.py")),
        *(
            (each, True)
            for each in ("git checkout main", "git stash", "ruff format .", "ruff check --fix", "rm -r src")
        ),
        *((each, True) for each in ("mv b.py src/a.py", "grep -rl x . | xargs sed -i s/x/y/", "cat b | tee src/a.py")),
        ("python - <<'E'\n" + "pass\n" * 100 + "open('src/a.py', 'w')\nE", True),
        *((each, False) for each in ("cat src/a.py", "pytest src/a.py 2>&1 | tail", "git add src/a.py", "make")),
        *((each, False) for each in ("git checkout -b x", "ruff format --check .", "sed -i s/x/y/ b.py", "rm b.py")),
    ],
)
def test_commands(builder, restore, command, stale):
    builder.tool("Bash", command=command)
    assert restore() == ([] if stale else [FileView(PATH, CONTENT, False)])


def test_what_changes_nothing(builder, restore):
    partial_read(builder, "z = 2")
    builder.tool("Agent", description="Look", subagent_type="Explore")
    builder.tool("Bash", "The user doesn't want to proceed", error=True, command="git stash")
    assert restore() == [FileView(PATH, CONTENT, False)]


def test_an_edits_own_record_of_the_file_makes_it_known_again(builder, restore):
    builder.tool("Bash", command="ruff format .")
    edit(builder, "src/a.py", shown={"originalFile": "x = 7\n"})
    assert restore() == [FileView(PATH, "y = 7\n", False)]


def test_a_file_seen_only_in_part_or_on_a_rewound_branch_is_not_known(builder, restore):
    builder.leaf = builder.records[0]["uuid"]
    partial_read(builder, "z = 2")
    assert restore() == []


def test_what_the_kept_rounds_hold_is_not_repeated(builder, restore):
    assert restore(keep=1) == []
    assert restore(keep=1, clear=True) == [FileView(PATH, CONTENT, False)]
    edit(builder, "src/a.py")
    assert restore(keep=2) == []
    assert restore(keep=1) == [FileView(PATH, CONTENT.replace("x", "y"), False)]


def test_limits(builder, restore):
    for name in "bcdefg":
        builder.tool("Write", file_path=f"{APP}/{name}.py", content="line\n" * 10)
    assert [view.path[-4] for view in restore(count=9)] == list("gfedc")
    assert len(restore(count=2)) == len(restore(cache_entries=2)) == len(restore(cache_bytes=120)) == 2
    cut = restore(tokens_each=22, tokens_in_all=30)
    assert [(view.content, view.partial) for view in cut] == [("line\n" * 4, True), ("line\n" * 2, True)]
