"""Screens as pictures."""

import io
import re

import resvg_py
from PIL import Image

FONT = "DejaVu Sans Mono"


def picture(app, zoom=1.0):
    """Needs the font on this machine."""
    svg = re.sub(r"font-family: [^;]+;", f"font-family: {FONT};", app.export_screenshot(title="inspector"))
    return Image.open(io.BytesIO(bytes(resvg_py.svg_to_bytes(svg_string=svg, zoom=zoom)))).convert("RGB")
