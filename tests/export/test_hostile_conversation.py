"""Transcript text stays text. A Markdown viewer with every feature on and a real browser are the judges."""

import html
import random
import re

import pytest
from markdown_it import MarkdownIt

import inspector
from tests.export.test_export import listener, session_full_of  # noqa: F401 (a fixture)
from tests.support.browser import chromium_starts, rendered
from tests.support.builder import Builder

VIEWER = MarkdownIt("gfm-like", {"maxNesting": 100})
VIEWER.linkify.set({"fuzzy_link": False})  # as on GitHub, where a name such as `main.py` is no link
VIEWER.validateLink = lambda url: True
PIECES = [
    *("<img src=x>", "<script>", "<!--", "<div>", "&lt;b&gt;", "![a](http://a.invalid/b)", "[a](javascript:b)", "[a]"),
    *("[a]: /b", "<http://a.invalid>", "http://a.invalid", "a@b.invalid", "//a.invalid", "[", "](", ")", "!", "\\"),
    *("`", "``", "```", "\n```", "\n````mermaid\n", "\n~~~", "\n", "\n", "\n\n", "\r", " ", "\t", "\n    ", "\xa0"),
    *("\n> ", "\n- ", "- ", "\n1. ", "\n999999999. ", "\n# ", "\n===", "\n---", "|", "\\|", "\na|b\n-|-\n", "*", "**"),
    *("_", "~~", "word", "`<b>`", "\n```\n<b>\n```\n"),
]


def export(session, path, config):
    options = inspector.ExportOptions(thinking=True)
    return inspector.open(session.write(path.parent), config).export_conversation(path, options).output


def test_no_text_becomes_active_in_a_markdown_viewer(tmp_path, config):
    rng, session, rounds = random.Random(1), Builder(), 400
    for _ in range(rounds):
        texts = ["".join(rng.choices(PIECES, k=rng.randrange(1, 25))) for _ in range(6)]
        session.prompt(texts[0])
        session.tool(texts[1], texts[2], say=texts[3], think=texts[4], command=texts[5])
    tokens = VIEWER.parse(export(session, tmp_path / "a.md", config).read_text(encoding="utf-8"))
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    assert kinds & {"html_block", "html_inline", "image", "link_open"} == set()
    assert {token.info for token in tokens if token.type == "fence"} <= {"", "bash"}
    # A fence left open would swallow our headings, and a forged one would add to them.
    assert sum(token.type == "heading_open" and token.tag == "h3" for token in tokens) == rounds


def test_ordinary_markdown_keeps_its_form(tmp_path, config):
    reply = "A **b** and `c_d`, snake_case.\n\n1. one\n2. two\n\n```python\nx = 1\n```\n\n"
    reply += "| a | b |\n| --- | --- |\n| 1 | 2 |"
    session = Builder()
    session.prompt("See [the docs](https://docs.invalid/a) and www.a.invalid.\n" + ">" * 30 + " DEEP")
    session.reply(reply, "See [the docs](https://docs.invalid/a) and www.a.invalid")
    text = export(session, tmp_path / "a.md", config).read_text(encoding="utf-8")
    assert reply in text
    assert "See the docs (`https://docs.invalid/a`) and `www.a.invalid`" in text
    assert "> DEEP" in text.partition("## User")[2]


def test_hostile_text_stays_text_in_a_real_browser(listener, tmp_path, config):  # noqa: F811
    if not chromium_starts():
        pytest.skip("there is no chromium on PATH that starts")
    url, asked = listener
    markup = f"</title></pre></summary><img src='{url}'/><script>document.title=6*7+'ran'</script>"
    hostile = f'{markup} ![a]({url}) [a](javascript:alert(1)) <{url}>\n\n```"><img src={url}>\n{markup}\n```'
    session = session_full_of(hostile)
    session.tool(markup, hostile, think=hostile, pattern=hostile)
    session.tool("Edit", file_path=markup, old_string=hostile, new_string=markup)
    session.tool("Write", file_path="a.html", content=hostile)
    page = export(session, tmp_path / "a.html", config)
    dom = rendered(page)
    assert not re.search("<(img|script)|42ran", dom)
    assert html.escape(markup, quote=False) in dom
    assert {link[:7] for link in re.findall('<a [^>]*href="([^"]*)', dom)} == {"#round-"}

    # The policy alone stops markup that got past the escaping.
    page.write_text(page.read_text(encoding="utf-8").replace("<main>", f"<main>{markup}"), encoding="utf-8")
    assert "42ran" not in rendered(page)
    assert asked == []
