"""Installing and removing the plugin, also when that is stopped halfway."""

import itertools
import json
import shutil
import sys

import pytest

from tests.support.files import contents


@pytest.fixture
def folder(home):
    return home / ".claude/skills/inspector"


def test_one_folder_comes_and_goes(home, folder, cli):
    (home / ".claude/settings.json").write_text("{}")
    before = sorted(home.rglob("*"))
    assert cli("install", "--check").code == 1
    assert str(folder) in cli("install").out
    assert all(folder in path.parents or path in (folder, folder.parent) for path in set(home.rglob("*")) - set(before))
    assert not cli("install", "--json").json["changed"]
    assert cli("install", "--check").code == 0
    assert [cli("uninstall", "--json").json["changed"] for _ in range(2)] == [True, False]
    assert sorted(home.rglob("*")) == before


def test_the_check_sees_a_python_that_has_gone_and_install_mends_it(folder, cli):
    cli("install")
    settings = folder / "hooks/settings.js"
    settings.write_text(settings.read_text().replace(json.dumps(sys.executable), '"/gone/python"'))
    state = cli("install", "--check", "--json").json
    assert (state["present"], state["current"], state["reachable"]) == (True, False, False)
    assert cli("install", "--json").json["changed"]
    assert cli("install", "--check").code == 0


def test_a_project_cannot_stand_in_for_our_modules(cli, tmp_path, monkeypatch):
    (tmp_path / "inspector.py").write_text("raise SystemExit('the project was imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ".")
    cli("install")
    assert cli("install", "--check", "--json").json["reachable"]


def test_a_folder_that_is_not_ours_is_left_alone(folder, cli):
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("Mine.")
    assert [cli(command).code for command in ("install", "uninstall")] == [1, 1]
    assert [path.name for path in folder.iterdir()] == ["SKILL.md"]


@pytest.mark.parametrize("fault", ["kill", "interrupt", "deny"])
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_stopped_at_any_step_it_is_whole_or_absent(home, folder, cli, command, fault):
    from tests.support import victim

    cli("install")
    whole, seen = contents(folder), set()
    for step in itertools.count(1):
        cli("uninstall" if command == "install" else "install")
        outcome = victim.run(victim.command(command), victim.at_step(step, getattr(victim, fault)))
        assert outcome.code != victim.CRASHED, outcome.err
        seen.add(folder.exists())
        assert not folder.exists() or contents(folder) == whole
        if "FAULT" not in outcome.err and outcome.code == 0:
            break
    assert seen == {True, False}
    cli("install")
    cli("uninstall")
    assert list((home / ".claude").iterdir()) == []


def test_a_full_disk_leaves_nothing_and_spoils_no_installed_plugin(home, folder, cli):
    from tests.support import victim

    outcome = victim.run(victim.command("install"), victim.file_size_limit(1_000))
    assert (outcome.code, "nothing was changed" in outcome.err) == (1, True)
    assert list((home / ".claude").iterdir()) == []
    cli("install")
    shutil.copy(folder / "hooks/hooks.json", folder / "hooks/bridge.js")  # This stands for an older release's.
    before = contents(folder)
    assert victim.run(victim.command("install"), victim.file_size_limit(1_000)).code == 1
    assert contents(folder) == before
