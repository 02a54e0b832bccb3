"""The app claims a copy only if the system's clipboard holds the text."""

import pytest

from tests.support.app_driver import viewing


def refuse(text):
    raise RuntimeError("there is no clipboard tool")


async def test_a_copy_that_arrived_is_claimed(source, config, system_clipboard):
    async with viewing(source, config) as user:
        await user.press("F", "w", "y")
        await user.until("on the clipboard")
        assert f"--resume {user.screen.path.stem}" in system_clipboard.text
        await user.press("y")
        assert f"Copied {len(system_clipboard.text)} characters." in user.told


@pytest.mark.parametrize("fault", ["no tool", "the tool fails silently", "another machine's clipboard"])
async def test_a_copy_that_did_not_arrive_is_not_claimed(source, config, system_clipboard, monkeypatch, fault):
    if fault == "another machine's clipboard":
        monkeypatch.setenv("SSH_CONNECTION", "192.0.2.1 50000 192.0.2.2 22")
    else:
        system_clipboard.copy = refuse if fault == "no tool" else lambda text: None
    async with viewing(source, config) as user:
        await user.press("F", "w", "y")
        await user.until("Resume it with this command:")
        await user.press("y")
        assert ("Copied" in user.told, "The terminal was asked" in user.told) == (False, True)
        assert "--resume" in user.app.clipboard  # That is what Textual sent to the terminal.
