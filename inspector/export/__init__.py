"""Writes a session's token chart and findings as one file that needs no script and no network.

The package `conversation` writes what was said.
"""

from pathlib import Path

from inspector import files
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput
from inspector.export.pages import as_html, as_svg
from inspector.export.report import report_of

_RENDERER_BY_SUFFIX = {".html": as_html, ".htm": as_html, ".svg": as_svg}


def export(workspace: Workspace, path: Path, with_text: bool = False) -> None:
    """Create an HTML or SVG file, according to the path's suffix, about the workspace's session.

    Without `with_text`, the file holds no title, prompt, path or command. Raise `BadInput` for any other suffix, and
    `Refused` if the file exists.
    """
    render = _RENDERER_BY_SUFFIX.get(path.suffix.lower())
    if render is None:
        raise BadInput(f"{path}: the name must end in .html or .svg, or for the conversation in .md")
    page = render(report_of(workspace, with_text))
    files.create(path, [page.encode()])
