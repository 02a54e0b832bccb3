"""Synthetic sessions that each grow in one way. A shape adds `count` of its thing to a builder.

Texts are short, so that work which grows faster than the input is not hidden by the time that parsing takes. No two
paths, commands or prompts are the same, because a repeat would be answered from a cache.
"""

from tests.support.builder import Builder

_HUGE_LINE_BYTES_PER_COUNT = 3_000


def _path(session, number):
    return f"{session.cwd}/src/part_{number // 7}/module_{number}.py"


def _edit(session, number):
    session.tool("Edit", file_path=_path(session, number), old_string="x = 1", new_string=f"limit_{number} = 2")


def rounds(session, count):
    for number in range(count):
        if number % 2:
            session.read(_path(session, number), f"def handler_{number}():\n    return 1\n" * 12, think="Look first.")
        else:
            session.tool("Bash", "3 passed\n", say=f"Step {number}.", command=f"pytest tests/test_{number}.py")


def changed_files(session, count):
    for number in range(count):
        _edit(session, number)


def shell_work(session, count):
    """Files that the shell writes, commits of a part of them, and jobs that are left running and killed."""
    for number in range(count):
        commands = (
            f"cat > src/made_{number}.py <<EOF\nx = 1\nEOF",
            f"sed -i s/a/b/ src/changed_{number}.py",
            f"git add src/made_{number - 2}.py && git commit -m 'Step {number}'",
            f"./serve --port {number} &",
            f"kill {number}",
        )
        session.tool("Bash", command=commands[number % len(commands)])


def prompts(session, count):
    for number in range(count):
        session.reply(f"I decided to keep `option_{number}`, because the parser needs it.")
        session.prompt(f"Request {number}: never rename option_{number}. " + "Keep the old name working too. " * 8)


def todos(session, count):
    for number in range(count):
        subject = f"Port the handler number {number}"
        shown = {"task": {"id": str(number), "subject": subject}}
        session.tool("TaskCreate", f"Task #{number} created successfully: {subject}", shown=shown, subject=subject)


def compactions(session, count):
    for number in range(count):
        _edit(session, number)
        if number % 10 == 9:
            session.compact(f"Summary {number}: the work changed {_path(session, number)}.")
            session.prompt(f"Go on with part {number}.")


def errors(session, count):
    for number in range(count):
        output = f"FAILED tests/test_{number}.py::test_it\nE   assert {number} == 0\n1 failed\n"
        session.tool("Bash", output, error=True, say=f"Try {number}.", command=f"pytest tests/test_{number}.py")


def branches(session, count):
    for number in range(count // 2):
        fork = session.reply(f"Answer {number}.")[-1]["uuid"]
        session.prompt(f"Try it the first way, {number}.")
        _edit(session, number)
        session.leaf = fork
        session.prompt(f"Try it the other way, {number}.")


def credentials(session, count):
    for number in range(count):
        session.tool("Bash", f"GITHUB_TOKEN=ghp_{session.random.randbytes(18).hex()}\n", command=f"./login {number}")


def credentials_in_one_result(session, count):
    lines = (f"KEY_{number}=sk-ant-api03-{session.random.randbytes(18).hex()}\n" for number in range(count))
    session.tool("Bash", "".join(lines), command="env")


def parallel_calls(session, count):
    session.parallel(*(session.call("Read", file_path=_path(session, number)) for number in range(count)))


def huge_result(session, count):
    session.tool("Bash", _log(count), command="make test | tee log")


def huge_prompt(session, count):
    session.reply("Paste the log.")
    session.prompt(_log(count))


def _log(count):
    lines = count * _HUGE_LINE_BYTES_PER_COUNT // 40
    return "".join(f"line {number:09} of the log was written\n" for number in range(lines))


SHAPES = (
    *(rounds, changed_files, shell_work, prompts, todos, compactions, errors, branches, credentials),
    *(credentials_in_one_result, parallel_calls, huge_result, huge_prompt),
)


def write_session(path, shape, count):
    """Writes a session of that shape. A compaction before it and some reads after it give every command work."""
    session = Builder()
    session.prompt("Make the retry path idempotent.")
    _edit(session, 0)
    session.compact("The retry path was changed.")
    session.prompt("Now the rest.")
    session.read(f"{session.cwd}/README.md", "The app retries.\n" * 50)
    shape(session, count)
    for number in range(6):
        session.read(f"{session.cwd}/notes_{number}.md", "Retry once, and then give up.\n" * 400)
    session.reply("Done.")
    return session.write(path)
