import html
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import pytest

from inspector.analysis.findings import find_findings
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput, Refused
from inspector.export import export
from tests.samples import sample
from tests.support.browser import chromium_starts, rendered
from tests.support.builder import Builder, working_session
from tests.support.shared import corpus_files

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def exported(tmp_path, config):
    def write(source, suffix=".svg", with_text=False):
        path = tmp_path / f"export-{with_text}{suffix}"
        export(
            Workspace.open(source.write(tmp_path) if isinstance(source, Builder) else source, config), path, with_text
        )
        return path

    return write


def of_class(path, element, name):
    return [each for each in ElementTree.parse(path).iter(SVG + element) if name in each.get("class", "").split()]


def session_full_of(text):
    """The text is its title, prompt, folder, command, output and compaction trigger."""
    session = Builder(cwd=f"/{text}")
    session.prompt(text)
    session.note("custom-title", customTitle=text)
    for _ in range(3):
        session.tool("Bash", text, error=True, say=text, command=text)
    session.compact(text, trigger=text)
    session.reply(text)
    return session


def test_the_chart_has_thresholds_compactions_and_findings(exported, config):
    path = exported(sample("compacted-twice"))
    text = "\n".join(ElementTree.parse(path).getroot().itertext())
    assert all(label in text for label in ("177K blocking", "167K auto-compact", "147K warning · error", "▼ manual"))
    assert len(of_class(path, "line", "compaction")) == 2
    findings = find_findings(Workspace.open(sample("compacted-twice"), config))
    assert len(of_class(path, "g", "pin")) == len(findings) > 0
    assert all(each.text in text for each in findings)
    [curve], (_, auto, warning) = of_class(path, "polygon", "measured"), of_class(path, "line", "threshold")
    peak = min(float(point.split(",")[1]) for point in curve.get("points").split())
    assert float(auto.get("y1")) < peak < float(warning.get("y1"))


def test_estimates_are_told_apart(exported):
    session = working_session()
    session.records[-1]["message"]["usage"] = {}
    path = exported(session)
    assert len(of_class(path, "polygon", "measured")) == len(of_class(path, "polygon", "estimated")) == 1
    assert of_class(path, "text", "stat")[0].text.startswith("~")


def test_a_small_session_in_a_large_window_fills_the_chart(exported):
    path = exported(working_session(model="claude-opus-4-7"))
    assert of_class(path, "line", "threshold") == []
    assert of_class(path, "text", "blocking")[0].text == "↑ 977K blocking"


@pytest.mark.parametrize("suffix", [".html", ".svg"])
def test_text_is_there_only_when_asked_for(exported, suffix):
    session = session_full_of("SECRET")
    assert "SECRET" not in exported(session, suffix).read_text(encoding="utf-8")
    told = exported(session, suffix, with_text=True).read_text(encoding="utf-8")
    assert "Bash SECRET" in told
    assert "Prompts" in told


def test_wide_characters_stay_within_the_picture(exported):
    path = exported(session_full_of("語" * 200), with_text=True)
    assert of_class(path, "text", "h1")[0].text == "語" * 44 + "…"
    lines = [line.text for line in of_class(path, "text", "body")]
    assert "".join(lines).count("語") == 200
    assert max(len(line) + line.count("語") for line in lines) <= 120


def test_no_character_breaks_the_xml(exported):
    path = exported(session_full_of("a\0\x1b[31m\uffff\ud83d]]>&z"), with_text=True)
    assert of_class(path, "text", "h1")[0].text == "a\ufffd\ufffd\ufffd]]>&z"


@pytest.mark.parametrize("path", corpus_files())
def test_real_transcripts_export(path, exported):
    assert of_class(exported(path, with_text=True), "circle", "next")


def test_refusals(exported):
    with pytest.raises(BadInput, match=r"\.html or \.svg"):
        exported(working_session(2), ".png")
    exported(working_session(2))
    with pytest.raises(Refused, match="already exists"):
        exported(working_session(2))


@pytest.fixture
def listener():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", asked
        server.shutdown()


def test_hostile_text_stays_text_in_a_real_browser(exported, listener, tmp_path):
    if not chromium_starts():
        pytest.skip("there is no chromium on PATH that starts")
    url, asked = listener
    hostile = f"</title></text><img src='{url}'/><script>document.title=6*7+'ran'</script>"
    for suffix in (".html", ".svg"):
        dom = rendered(exported(session_full_of(hostile), suffix, with_text=True))
        assert "<polyline" in dom
        assert not re.search("<(img|script|parsererror)|42ran", dom)
        assert html.escape(hostile, quote=False) in dom
    assert asked == []

    unescaped = tmp_path / "unescaped.html"
    unescaped.write_text(hostile)
    assert "42ran" in rendered(unescaped)
    assert asked
