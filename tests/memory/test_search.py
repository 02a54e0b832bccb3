import os
from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from inspector.errors import Refused
from inspector.memory import keywords, meaning
from inspector.memory.recall import recall
from inspector.memory.render import as_message
from inspector.memory.store import MemoryStore
from tests.support.builder import Builder

PROJECT = "/home/dev/app"
NOTES = (
    "use TypeScript",
    "We decided to use PostgreSQL",
    "Ask before running the e2e tests",
    "Never push to main without asking",
    "I prefer tabs over spaces",
    "The café app is deployed on Vercel",
    "我们决定使用数据库保存日志",
    "テストは必ず東京のサーバーで実行する",
)


def filled(config):
    store = MemoryStore(config)
    for note in NOTES:
        store.add(note, PROJECT)
    return store


def contents(memories):
    return [each.content for each in memories]


@pytest.mark.parametrize(
    ("query", "position"),
    [
        ("typescript", 0),
        ("what about postgres?", 1),
        ("test runs", 2),
        ('"tabs" AND (NOT x*', 4),
        ("cafe", 5),
        ("日志", 6),
        ("数据库在哪里", 6),
        ("库", 6),
        ("東京", 7),
        ("ｻｰﾊﾞｰ", 7),
    ],
)
def test_keywords_find_a_memory(config, query, position):
    found = filled(config).search(query)
    assert (contents(found.memories), found.method) == ([NOTES[position]], "keywords")
    assert found.note.startswith("Searched by keyword")


def test_a_search_keeps_to_its_project_and_puts_the_best_first(config):
    store = filled(config)
    store.add("push tags to main", "/other")
    assert contents(store.search("push tags").memories) == ["push tags to main", NOTES[3]]
    assert contents(store.search("push tags", PROJECT).memories) == [NOTES[3]]
    assert store.search("what is the weather?").memories == []


@given(st.text() | st.text("\"'*^-:(){}+ NEARORT\x00\ud83d_"))
@example("x" * 200_000)
@example(" ".join(map(str, range(2_000))))
def test_any_query_is_only_text(query):
    assert keywords.matches(f"typescript {query}", NOTES)[0] > 0
    assert set(keywords.matches(query, NOTES)) <= set(range(len(NOTES)))


def test_without_the_extra_the_way_to_it_is_named(config, monkeypatch):
    monkeypatch.setattr(meaning, "find_spec", lambda name: None)
    assert ".[semantic]" in filled(config).search("tabs").note
    with pytest.raises(Refused, match="semantic"):
        meaning.fetch_model(config)


@pytest.mark.parametrize(
    ("query", "position"),
    [("JavaScript with types", 0), ("what database is it?", 1), ("indentation style", 4), ("日志", 6)],
)
def test_the_real_model_finds_by_meaning(semantic, query, position):
    store = filled(semantic)
    found = store.search(query)
    assert (found.memories[0].content, found.method, found.note) == (NOTES[position], "meaning", "")
    assert store.search(query) == found


def test_the_real_model_finds_nothing_for_what_is_unrelated(semantic):
    assert filled(semantic).search("banana bread recipe").memories == []


def test_loading_the_model_turns_telemetry_off(semantic):
    meaning._load_model.cache_clear()
    meaning.embed(["text"], semantic)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_model_that_is_there_is_not_fetched_again(semantic, monkeypatch):
    monkeypatch.setattr(meaning, "_download", None)
    assert meaning.fetch_model(semantic) == meaning.model_folder(semantic)


def test_a_missing_or_damaged_model_leaves_the_keywords(semantic, config):
    store = filled(config)
    assert "fetch-model" in store.search("tabs").note
    meaning.model_folder(config).mkdir(parents=True)
    for file in meaning.model_folder(semantic).iterdir():
        (meaning.model_folder(config) / file.name).write_text("junk")
    found = store.search("tabs")
    assert (contents(found.memories), found.method) == ([NOTES[4]], "keywords")
    assert "does not load" in found.note


def talking(tmp_path, *prompts):
    builder = Builder()
    for prompt in prompts:
        builder.prompt(prompt)
        builder.tool("Read", "tabs in tool output", file_path=f"{PROJECT}/x.py")
    return builder.open(tmp_path)


def test_recall_goes_by_the_last_messages_of_this_project(tmp_path, config):
    filled(config).add("vercel elsewhere", "/other")
    session = talking(tmp_path, "typescript", "fix vercel", "a", "b", "c", "and postgres")
    assert set(contents(recall(session, config, 100_000, len))) == {NOTES[1], NOTES[5]}


def test_recall_keeps_to_its_count_and_its_share_of_the_budget(tmp_path, config, store):
    for number in range(15):
        store.add(f"Deploy rule {number}", PROJECT)
    session = talking(tmp_path, "deploy it")
    assert len(recall(session, config, 100_000, len)) == 10
    assert 170 < len(as_message(recall(session, config, 2_000, len))) <= 200
    assert as_message(recall(session, config, 100, len)) == ""
    assert recall(session, replace(config, memory=replace(config.memory, max_injected=0)), 100_000, len) == []


def test_recall_by_meaning(tmp_path, semantic):
    filled(semantic)
    assert contents(recall(talking(tmp_path, "fix the indentation"), semantic, 100_000, len)) == [NOTES[4]]
