"""pyproject.toml names the distribution, and declares exactly the libraries that the source imports."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def imported_libraries(paths):
    """Returns the third-party modules that the files import, at the top or inside a function."""
    modules = set()
    for path in paths:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    standard_library = sys.stdlib_module_names | {"compression"}  # That package came with Python 3.14.
    return {module.partition(".")[0] for module in modules} - standard_library - {"inspector"}


def module_names(requirements):
    """Returns the module of each requirement. All but one are named like their distributions."""
    names = {re.match(r"[\w-]+", requirement)[0].replace("-", "_") for requirement in requirements}
    return {"markdown_it" if name == "markdown_it_py" else name for name in names}


def test_the_declared_libraries_are_those_that_the_source_imports():
    declared = module_names([*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["semantic"]])
    assert imported_libraries((ROOT / "inspector").rglob("*.py")) == declared


def test_only_the_memory_package_imports_the_libraries_of_the_semantic_extra():
    paths = set((ROOT / "inspector").rglob("*.py")) - set((ROOT / "inspector/memory").rglob("*.py"))
    assert imported_libraries(paths) <= module_names(PROJECT["dependencies"])


def test_the_version_comes_from_the_distribution(cli):
    assert (PROJECT["name"], list(PROJECT["scripts"])) == ("transcript-inspector", ["inspector"])
    assert cli("--version").out == f"inspector {PROJECT['version']}\n"
