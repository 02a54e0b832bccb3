"""Reads the window of a model that the user has added to pi or OpenClaw, or changed there."""

from inspector.transcript.formats.values import as_count, as_dict, as_list
from inspector.transcript.model import Record


def custom_window(models_settings: Record, model: str) -> int:
    """Return the window that the client's `providers` give a model, or 0 if none does or they disagree."""
    windows = set()
    for provider in map(as_dict, as_dict(models_settings.get("providers")).values()):
        definitions = [entry for entry in map(as_dict, as_list(provider.get("models"))) if entry.get("id") == model]
        override = as_dict(as_dict(provider.get("modelOverrides")).get(model))
        windows |= {as_count(entry.get("contextWindow")) for entry in (*definitions, override)}
    windows.discard(0)
    return windows.pop() if len(windows) == 1 else 0
