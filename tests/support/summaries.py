from inspector.config import Config
from inspector.summary.offline import summariser
from inspector.summary.request import SummaryPlace, SummaryRequest
from tests.support.builder import Builder

APP = "/home/dev/app"


def request_for(session, cut=None, budget=12_000, shape=None):
    """Summarises the live items before `cut`, or all of them."""
    items, kept = (session.live, []) if cut is None else (session.live[:cut], session.live[cut:])
    shape = shape or (SummaryPlace.UP_TO if kept else SummaryPlace.FULL)
    return SummaryRequest(session, items, kept, shape, Config(env={}), budget, ())


def summary_of(session, cut=None, budget=12_000):
    return summariser.summarise(request_for(session, cut, budget))


def continued(text, seed=1):
    """A new session that opens with the summary, as one that we wrote does."""
    session = Builder(seed)
    session.compact(f"The earlier part of this session was summarised.\n\n{text}")
    return session


def edit(session, name, old="x", new="y", **options):
    return session.tool("Edit", file_path=f"{APP}/{name}", old_string=old, new_string=new, **options)


def todo_list(session, **statuses):
    session.tool("TodoWrite", todos=[{"content": f"Do {name}", "status": status} for name, status in statuses.items()])


def busy_session():
    session = Builder()
    session.prompt("Make the retry path idempotent, and never touch the billing tables.")
    for number in range(30):
        code = "\n".join(f"def handler_{number}_{each}(): pass" for each in range(20))
        finding = f"The cause is that `step_{number}` does not release its lock, because the caller owns it."
        session.read(f"{APP}/src/module_{number}.py", code, say=finding)
        if number % 5 == 0:
            session.tool("Bash", f"Exit code 1\nError: lock {number} is held", error=True, command="pytest tests")
            edit(session, f"src/module_{number}.py", say=f"Now let me release lock {number} in the caller.")
            session.tool("Bash", "3 passed", command="pytest tests")
    todo_list(session, docs="pending", locks="completed")
    session.reply("The locks are released. Shall I write the docs?")
    return session
