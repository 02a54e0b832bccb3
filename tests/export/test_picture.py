"""The exported SVG, as a renderer with no CSS variables draws it."""

import io
import re
from dataclasses import replace

import resvg_py
from PIL import Image

from inspector.compaction.workspace import Workspace
from inspector.export.pages import as_svg
from inspector.export.report import report_of
from inspector.export.stylesheet import stylesheet
from inspector.tokens.limits import Thresholds
from tests.samples import sample


def report(config):
    return report_of(Workspace.open(sample("compacted-twice"), config), with_text=False)


def test_resvg_draws_the_page_and_the_curve_in_their_colours(config):
    picture = Image.open(io.BytesIO(bytes(resvg_py.svg_to_bytes(svg_string=as_svg(report(config)))))).convert("RGB")
    pixels = {colour: count for count, colour in picture.getcolors(1 << 24)}
    assert max(pixels, key=pixels.get) == (0xFB, 0xFB, 0xFA)
    assert pixels[0x25, 0x63, 0xC9] > 300
    assert (0, 0, 0) not in pixels


def test_browsers_get_the_dark_colours_after_the_light_ones():
    light, dark = stylesheet().split("@media (prefers-color-scheme: dark)")
    assert ".page { fill: #fbfbfa; }" in light
    assert ".page { fill: #14171c; }" in dark
    assert "var(" not in light + dark


def test_each_threshold_has_its_own_exact_value(config):
    usual = report(config)
    limits = usual.limits._replace(thresholds=Thresholds(146_600, 147_000, 163_616, 977_000))
    labels = re.findall(
        r'<text class="(?:warning|error|auto_compact|blocking)"[^>]*>([^<]*)', as_svg(replace(usual, limits=limits))
    )
    assert labels == ["↑ 977K blocking", "163,616 auto-compact", "147K error", "146.6K warning"]
