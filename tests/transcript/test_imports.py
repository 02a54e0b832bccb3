"""The shape of the package. Imports inside functions and under `TYPE_CHECKING` count too."""

from graphlib import TopologicalSorter
from itertools import permutations

import grimp
import pytest

PACKAGE = "inspector.transcript"


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("inspector", cache_dir=None)


def test_no_format_imports_another(graph):
    for importer, imported in permutations(("claude", "pi", "codex"), 2):
        assert not graph.chain_exists(f"{PACKAGE}.formats.{importer}", f"{PACKAGE}.formats.{imported}", True)


def test_there_is_no_import_cycle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.find_descendants(PACKAGE)}
    order = list(TopologicalSorter(imports).static_order())  # A cycle raises, and is named in the error.
    assert order.index(f"{PACKAGE}.model") < order.index(f"{PACKAGE}.session") < order.index(f"{PACKAGE}.reader")
