"""Totals the cost and the tokens of all sessions, and what could have been avoided."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from inspector.api.listing import folders_to_search
from inspector.api.settings import load_config
from inspector.catalogue.filters import SessionFilter as SessionFilter
from inspector.catalogue.filters import parse_since as parse_since
from inspector.catalogue.report import ScanProgress, make_report
from inspector.catalogue.report_values import DayTotal as DayTotal
from inspector.catalogue.report_values import ModelTotal as ModelTotal
from inspector.catalogue.report_values import ProjectTotal as ProjectTotal
from inspector.catalogue.report_values import Report as Report
from inspector.catalogue.report_values import SessionTotal as SessionTotal
from inspector.catalogue.report_values import Total as Total
from inspector.catalogue.report_values import WasteExample as WasteExample
from inspector.catalogue.report_values import WasteTotal as WasteTotal
from inspector.config import Config


def report(
    folder: str | PathLike[str] | None = None,
    config: Config | None = None,
    *,
    since: str | None = None,
    project: str = "",
    client: str = "",
    progress: ScanProgress | None = None,
) -> Report:
    """Report on the sessions under `folder`, or else in the clients' own folders. Each request is counted once.

    `since` is an age such as "30d", or a date. `project` and `client` are parts of the working folder's path and of the
    client's name. `progress` is told how many files have been read, and how many are to be. Raises `BadInput` if
    `folder` is no folder, or `since` is not valid.
    """
    config = config or load_config()
    wanted = SessionFilter(project, client, 0 if since is None else parse_since(since))
    return report_on(folders_to_search(folder, config), wanted, config, progress)


def report_on(
    folders: Sequence[Path], wanted: SessionFilter, config: Config, progress: ScanProgress | None = None
) -> Report:
    """Report on the requests in some folders that fit a filter's project, client and age."""
    return make_report(list(folders), wanted, config, progress or (lambda _done, _total: None))
