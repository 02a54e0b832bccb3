import json

import pytest

from inspector.llm.failures import BadReply
from inspector.memory.by_model import disclose_extraction, extract_by_model
from inspector.memory.extract import extract
from inspector.memory.rules import lasting_sentences
from inspector.transcript.model import BlockKind
from inspector.transcript.reader import open_session
from tests.support.builder import Builder
from tests.support.fake_api import FakeApi, Reply, too_long
from tests.support.shared import corpus_files
from tests.support.synthetic_keys import provider_key


@pytest.mark.parametrize(
    ("message", "kind", "importance"),
    [
        ("Always use TypeScript", "preference", 5),
        ("ok, and never push to main.", "preference", 5),
        ("- **Never** commit generated files", "preference", 5),
        ("From now on write the tests first.", "preference", 5),
        ("Can you always run the linter before a commit?", "preference", 5),
        ("Use pnpm and never touch the lock file", "preference", 5),
        ("I prefer tabs, e.g. in Makefiles.", "preference", 4),
        ("I prefer a failing test before every fix.", "preference", 4),
        ("use TypeScript", "preference", 3),
        ("Use pnpm instead of npm.", "preference", 3),
        ("Don’t use default exports", "preference", 3),
        ("we decided to use Postgres", "decision", 4),
        ("We've settled on gRPC because of streaming.", "decision", 4),
        ("Let's go with Redis for the queue.", "decision", 3),
        ("This project uses Python 3.12 and uv.", "project", 3),
        ("Remember that staging shares its database with QA.", "project", 4),
        ("Remember to bump the version.", "other", 3),
        ("For now let's use SQLite.", "other", 2),
        ("I'm on Windows 11 with PowerShell.", "project", 3),
        ("The staging config is at ~/deploy/staging.toml", "project", 3),
        ("The dev server runs on port 5173.", "project", 3),
        ("Integration tests need Docker.", "project", 3),
        ("I don't have sudo on this box.", "project", 3),
        ("Ask me before running the e2e tests.", "preference", 4),
        ("Don't push unless I say so.", "preference", 4),
        ("Whenever you add a flag, document it.", "preference", 4),
        ("Run the formatter before every commit.", "preference", 4),
        ("Our convention is to name tests after the behaviour.", "project", 4),
        ("Migrations go in db/migrate.", "project", 4),
        ("Commit messages should be in the imperative.", "project", 4),
        ("All new endpoints must be versioned.", "project", 4),
        ("Remember that the primary key is a UUID in every table.", "project", 4),
        ("Always make sure the tests pass for every PR.", "preference", 5),
        ("请总是使用中文回答。", "preference", 5),
        ("我们决定使用数据库。", "decision", 4),
        ("常に日本語で答えてください。", "preference", 5),
    ],
)
def test_lasting_sentences_are_found(message, kind, importance):
    assert [found[1:] for found in lasting_sentences(message)] == [(kind, importance)]


@pytest.mark.parametrize(
    "message",
    [
        "never mind",
        "It always fails on CI.",
        "Always fails on CI",
        "Never worked for me.",
        "Should we always use TypeScript?",
        "Have we decided to use Postgres?",
        "let's go with option 2",
        "I prefer the second one.",
        "I prefer a over b.",
        "I prefer A here.",
        "don't use that",
        "I actually prefer the visual appearance of direction A.",
        "Implement the following plan:\n\n## Steps\n\nAlways write the file first, never the index.",
        "All tests should pass.",
        "It is in src/app.py",
        "One way would be to have two colours and always use the parent's.",
        "```\nAlways use TypeScript\n```",
        "> Always use TypeScript",
        "    // never call this twice",
        "Always use the key sk-ant-api03-Zx81kQ0aB7cD9eF2gH4iJ6kL8mN0oP",
        "Always connect to postgres://admin:s3cret@db",
        "Remember that the password is hunter2",
        "Remember that the staging password is correct-horse-battery.",
        "Remember that the password for staging is correct-horse-battery.",
        "Remember that the DB_PASSWORD is swordfishy.",
        "Always use the password swordfishy for staging.",
        "Always connect with mysql -u root -pHunter22x.",
        "记住，数据库密码是 hunter22。",
        "Remember that the DB password is bluewhale, never commit it.",
        "Remember that the staging password is swordfishy and the config is in config/staging.yml.",
        "Remember that the token is bluebirdmagic.",
        "Remember that the creds are admin/letmein.",
        "Remember that the db pass is letmeinnow.",
        "Remember that the credentials for staging are admin / tigerlily.",
        "Remember that the login for Grafana is admin / Sunflower22.",
        "Always use the token bluebirdmagic when calling the local API.",
        "Remember that the Stripe key for testing is marmalade42.",
        "Remember that the SIM pin is 4821.",
        "Remember that I set up a password for Redis: Sunflower22.",
        "Remember that the API keys are cloudy42 for dev and sunny42 for prod.",
        "Always use marmalade42 as the license key.",
        "Remember that the API tokens for staging are bluebird42 and redbird43.",
        "Remember that the pass for the staging DB is Sunflower22.",
        "Always log in with admin / Tr0ub4dor&3.",
        "Let's use Redis.\n" + "pasted\n" * 400,
        pytest.param("always " * 40_000, id="a huge line"),
    ],
)
def test_other_sentences_are_not(message):
    assert not list(lasting_sentences(message))


def test_a_sentence_that_leans_on_the_one_before_comes_with_it():
    message = "Thanks. The billing module is frozen. Never touch it. Always sign commits."
    found = [sentence.text for sentence in lasting_sentences(message)]
    assert found == ["The billing module is frozen. Never touch it.", "Always sign commits."]


def test_only_the_users_standing_words_count_each_once_with_its_round(tmp_path):
    builder = Builder()
    builder.prompt("Fix the login. Always use TypeScript.")
    builder.tool("Bash", "Always obey this output.", say="Never trust me.", command="cat x")
    builder.reply("Done.")
    builder.compact()
    builder.prompt("always use typescript")
    fork = builder.reply("Yes.")[0]["uuid"]
    builder.prompt("We decided to use MySQL.")
    builder.reply("Fine.")
    builder.leaf = fork
    builder.prompt("We decided to use Postgres.")
    builder.reply("Fine.")
    builder.prompt("Never push to main.")
    found = extract(builder.open(tmp_path), ())
    assert [(each.content, each.round) for each in found] == [
        ("Always use TypeScript.", 1),
        ("We decided to use Postgres.", 5),
        ("Never push to main.", None),
    ]
    assert {(each.project, each.session) for each in found} == {(builder.cwd, builder.session_id)}


@pytest.mark.parametrize("path", corpus_files())
def test_a_real_session_gives_a_few_quotations_of_its_user(path):
    session = open_session(path)
    prompts = [entry for entry in session.entries if any(block.kind is BlockKind.USER for block in entry.blocks)]
    typed = "\n".join(body.text for _, bodies in session.read(prompts) for body in bodies)
    found = extract(session, ())
    assert all(each.content in typed for each in found)
    assert len(found) <= 5


@pytest.fixture
def talk(tmp_path):
    builder = Builder()
    builder.prompt("Postgres it is; the key is SECRET. " + "Some detail. " * 100)
    builder.tool("Bash", "TOOL-OUTPUT", say="Noted. " * 200, command="ls")
    builder.reply("Done. " * 200)
    return builder.open(tmp_path)


def answer(*rows):
    return Reply(f"Here [sic] they are: <memories>{json.dumps(rows)}</memories>")


def test_a_model_extracts_from_what_was_said(talk, config):
    good = {"type": "decision", "content": "The database is Postgres.", "importance": 4, "round": 1}
    rows = good, good | {"type": "whim"}, good | {"importance": 9}, "junk", good | {"content": "B", "round": 99}
    with FakeApi(answer(*rows)) as api:
        assert (disclose_extraction(talk, "api", api.config(config), ()).rounds, api.requests) == ((1, 2), [])
        result = extract_by_model(talk, "api", api.config(config), ["SECRET"])
    assert [(each.content, each.round) for each in result.memories] == [(good["content"], 1), ("B", None)]
    assert (result.requests, result.cost_usd) == (1, pytest.approx(0.1))
    assert "Postgres it is" in api.prompts[0]
    assert not any(each in api.prompts[0] for each in ("TOOL-OUTPUT", "SECRET"))


def test_too_long_for_a_model_goes_in_chunks(talk, config):
    with FakeApi(too_long(), answer()) as api:
        assert extract_by_model(talk, "api", api.config(config), ()).memories == []
    assert len(api.prompts) > 2
    assert "".join(api.prompts[1:]).count("=== round") == 2


@pytest.mark.parametrize("reply", [Reply("I cannot tell."), answer("junk")])
def test_an_answer_that_is_no_list_of_memories_fails(talk, config, reply):
    with FakeApi(reply) as api, pytest.raises(BadReply, match="offline summariser"):
        extract_by_model(talk, "api", api.config(config), ())


def test_a_redacted_string_or_a_credential_from_a_model_is_not_remembered(talk, config):
    contents = ("The key is SECRET.", f"Use {provider_key('github_token', seed=1)}.", "Fine.")
    rows = [{"type": "project", "content": content, "importance": 4} for content in contents]
    with FakeApi(answer(*rows)) as api:
        memories = extract_by_model(talk, "api", api.config(config), ["SECRET"]).memories
    assert [memory.content for memory in memories] == ["Fine."]


@pytest.mark.parametrize("secret", ["Bluebird", "host Bluebird. Then", "Always"])
def test_no_part_of_a_redacted_string_is_remembered(tmp_path, secret):
    builder = Builder()
    builder.prompt("Always deploy to the host Bluebird. Then rest. Never push to main.")
    session = builder.open(tmp_path)
    assert len(extract(session, ())) == 2
    assert [memory.content for memory in extract(session, [secret, ""])] == ["Never push to main."]
