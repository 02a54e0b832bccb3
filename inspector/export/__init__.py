"""A session's chart and findings as one file that needs no script and no network."""

from pathlib import Path

from inspector import files
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput
from inspector.export.pages import as_html, as_svg
from inspector.export.report import report_of

_BY_SUFFIX = {".html": as_html, ".htm": as_html, ".svg": as_svg}


def export(workspace: Workspace, path: Path, with_text: bool = False) -> None:
    """Without `with_text`, the file holds no title, prompt, path or command."""
    render = _BY_SUFFIX.get(path.suffix.lower())
    if render is None:
        raise BadInput(f"{path}: the name must end in .html or .svg")
    files.create(path, [render(report_of(workspace, with_text)).encode()])
