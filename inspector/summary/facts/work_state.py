"""Follows where the work stands: git, the checks, pull requests, and what still runs in the background.

A *check* is a test, a linter or a build. Only what the transcript shows is known, so a commit that the user made in
another terminal is not. A call is given here as the block of its result, which repeats the call's command or path.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from inspector.summary.facts import shell
from inspector.summary.facts.earlier_summary import Note
from inspector.summary.facts.failures import Attempt, are_covered_by, attempts_of, command_attempts, with_aliases
from inspector.summary.facts.state_entries import BackgroundEntry, CheckEntry, StateEntry, is_about_subagents, is_push
from inspector.summary.facts.verdicts import Outcome, Verdict
from inspector.summary.layout import Label, listed_path
from inspector.summary.searchable import SearchablePaths, with_forward_slashes
from inspector.text import one_line
from inspector.transcript.formats.base import Format
from inspector.transcript.model import Block, BlockKind, Body, ToolAction

_COMMAND_WIDTH = 150
_MOST_CHECKS = 8  # The results of older ones are forgotten. Those that failed are still known as failures.
_SEARCHED_CHARS = 20_000
# The line that `git commit` prints, such as "[main 1a2b3c4] Subject".
_COMMIT_LINE = re.compile(r"^\[(?P<branch>[^\]\n]{1,120}) (?P<hash>[0-9a-f]{7,40})\] (?P<subject>.+)", re.MULTILINE)
_NO_COMMIT = re.compile(r"nothing (?:added )?to commit|no changes added|^(?:error|fatal):|hook.{0,40}fail", re.I | re.M)
_GIT_PUSH = re.compile(r"\bgit (?:-\S+ \S+ )*push\b")
_NO_PUSH = re.compile(r"\[(?:remote )?rejected\]|^(?:error|fatal):", re.MULTILINE)
_FILES_CHANGED = re.compile(r"(\d{1,6}) files? changed")
_STAGES_ALL = ("-A", "--all", "-u", ".", "", "-a", "-am")
_GOES_FAR = re.compile(r"\bcd +[\"']?(?:[/~]|[A-Za-z]:)")  # to an absolute path
_BRANCH_LINE = re.compile(r"^(?:On branch |Switched to (?:a new )?branch ')([^\s']+)", re.MULTILINE)
_PULL_REQUEST_URL = re.compile(r"https://[\w.-]+/[\w./-]+/(?:pull|merge_requests)/(\d+)")
_OPENS_PULL_REQUEST = re.compile(r"\b(?:pr|mr) create\b")
_ENDS_PULL_REQUEST = re.compile(r"\b(?:pr|mr) (?:merge|close)\b(?![^|;&]*--auto)(?: (\d+))?")
_LEAVES_A_JOB = re.compile(r"[\s\d]&(?:[\s)]|$)")
_KILLS = re.compile(r"\b(?:pkill|killall|kill|taskkill)\b")
_SCRATCH_PATH = re.compile(r"^(?:/private)?/tmp/|[/\\]Temp[/\\]")


@dataclass
class WorkState:
    """Holds the state after the calls that it has been given. Every collection is oldest first."""

    working_folder: str = ""
    is_clients_own_file: Callable[[str], bool] = Format.is_clients_own_file
    follows_checks: bool = False  # While this is false, `checks` stays empty, which saves time in a huge session.
    branch: str = ""
    commits: list[StateEntry] = field(default_factory=list)
    last_push: str = ""  # The last command that pushed.
    has_unpushed_commit: bool = False  # A commit was made since.
    uncommitted: dict[str, None] = field(default_factory=dict)  # Paths, as an ordered set.
    unchecked: dict[str, None] = field(default_factory=dict)
    subagents_worked: bool = False  # Since the last commit, a subagent ran that may have changed files.
    checks: dict[tuple[Attempt, ...], CheckEntry] = field(default_factory=dict)  # The last result, by what it tried.
    pull_requests: dict[str, StateEntry] = field(default_factory=dict)  # By number.
    background: dict[str, BackgroundEntry] = field(default_factory=dict)  # By the task's id, or by its command.

    _reported_branch: str = ""
    _staged: list[str] = field(default_factory=list)  # The arguments of `git add` since the last commit.
    _changed: SearchablePaths = field(default_factory=SearchablePaths)  # It has all of `uncommitted`.
    _started_since_kill: list[str] = field(default_factory=list)  # Keys of `background`.

    def add_note(self, note: Note) -> None:
        """Take over an entry from the lists that an earlier summary had about the state."""
        match note.label:
            case Label.BRANCH:
                self.branch = listed_path(note.text)
            case Label.LAST_COMMIT:
                self.commits.append(StateEntry(note.text))
            case Label.UNCOMMITTED if is_about_subagents(note.text):
                self.subagents_worked = True
            case Label.UNCOMMITTED:
                self.uncommitted[listed_path(note.text)] = None
                self._changed.add(listed_path(note.text))
            case Label.UNCHECKED:
                self.unchecked[listed_path(note.text)] = None
            case Label.PUSH if is_push(note.text):
                self.last_push = note.text
            case Label.PUSH:
                self.has_unpushed_commit = True
            case Label.CHECKS if self.follows_checks:
                check = CheckEntry.read(note.text)
                self.checks[command_attempts(check.command)] = check
            case Label.PULL_REQUESTS:
                self.pull_requests[note.text.rpartition("/")[2]] = StateEntry(note.text)
            case Label.BACKGROUND:
                job = BackgroundEntry.read(note.text)
                self._start(job.task_id or note.text, job)

    def add_body(self, body: Body, round_number: int) -> None:
        """Take in what the client itself reports in a block: the branch, and tasks that start or end."""
        if body.branch not in ("", "HEAD", self._reported_branch):  # Only a change is news, as its report can lag.
            self.branch = self._reported_branch = body.branch
        if body.started_task:
            what = one_line(body.block.target, _COMMAND_WIDTH)
            is_command = body.block.action is ToolAction.RUN
            self._start(body.started_task, BackgroundEntry.of_task(what, is_command, body.started_task, round_number))
        self.background.pop(body.ended_task, None)
        if body.block.kind is BlockKind.CALL and body.block.action is ToolAction.AGENT and not body.read_only:
            self.subagents_worked = True

    def add_change(self, path: str) -> None:
        """Record that a file was changed. A temporary one, or one of the client's own, is no part of the project."""
        is_scratch = _SCRATCH_PATH.search(path) or self.is_clients_own_file(path)
        if is_scratch and not (self.working_folder and path.startswith(self.working_folder)):
            return
        if path not in self.uncommitted:
            self._changed.add(path)
        for paths in (self.uncommitted, self.unchecked):
            paths.pop(path, None)
            paths[path] = None
        for key, check in self.checks.items():
            if not check.is_outdated:
                self.checks[key] = check._replace(is_outdated=True)

    def add_command(self, call: Block, output: str, verdict: Verdict, round_number: int, whole_command: str) -> None:
        """Take in a shell command that ran. `output` and `whole_command` are empty if they were not read."""
        command, output = whole_command or call.target, output[:_SEARCHED_CHARS]
        if shell.is_check(call.target):
            self._add_check(call, verdict, round_number)
        if "git " in command and not self._runs_elsewhere(command):
            self._add_git_command(command, output, verdict, round_number)
        if self._started_since_kill and _KILLS.search(command):
            self._add_kill()
        if verdict.outcome is Outcome.FAILED:
            return
        if output and _OPENS_PULL_REQUEST.search(command) and (url := _PULL_REQUEST_URL.search(output)):
            self.pull_requests[url[1]] = StateEntry(url[0], round_number)
        if self.pull_requests and (ended := _ENDS_PULL_REQUEST.search(command)) and verdict.outcome is Outcome.WORKED:
            self.pull_requests.pop(ended[1] or next(reversed(self.pull_requests), ""), None)
        if "&" in command and _LEAVES_A_JOB.search(shell.without_quotations(command)) and "wait" not in command:
            self._start(command, BackgroundEntry.of_shell_job(self._shown(command), round_number))

    def _start(self, key: str, job: BackgroundEntry) -> None:
        self.background[key] = job
        self._started_since_kill.append(key)

    def _add_kill(self) -> None:
        for key in self._started_since_kill:
            job = self.background.get(key)
            if job and job.is_command:
                self.background[key] = job._replace(may_be_killed=True)
        self._started_since_kill.clear()

    def _runs_elsewhere(self, command: str) -> bool:
        """Return whether the command goes to a folder that is not the project's, and in which nothing was changed."""
        folder = shell.folder_of(command)
        if not (folder and _GOES_FAR.search(command)):
            return False
        home = with_forward_slashes(self.working_folder)
        if home.rpartition("/")[2] in command or f"/{folder}/" in home:
            return False
        return not any(f"/{folder}/" in with_forward_slashes(path) for path in self._uncommitted_having(folder))

    def _uncommitted_having(self, parts: str) -> list[str]:
        return [path for path in self._changed.having(parts) if path in self.uncommitted]

    def _add_check(self, call: Block, verdict: Verdict, round_number: int) -> None:
        if verdict.outcome is Outcome.WORKED:
            self.unchecked.clear()
        if not self.follows_checks:
            return
        attempts = attempts_of(call)
        tried = with_aliases(attempts)
        latest = list(self.checks.items())[-_MOST_CHECKS:]
        # This run has the last word on all that it covers.
        self.checks = {earlier: result for earlier, result in latest if not are_covered_by(earlier, tried)}
        command = self._shown(call.target)
        self.checks[attempts] = CheckEntry.of_run(command, verdict.outcome, verdict.line, round_number)

    def _add_git_command(self, command: str, output: str, verdict: Verdict, round_number: int) -> None:
        for branch in _BRANCH_LINE.findall(output):
            self.branch = branch
        for step in shell.steps(command):
            if step.program == "git add" or (step.program == "git commit" and {"-a", "-am"} & {*step.arguments}):
                self._staged += [with_forward_slashes(word).removeprefix("./") for word in step.arguments]
        if shell.makes_commit(command):
            self._add_commits(command, output, verdict, round_number)
        if _GIT_PUSH.search(command) and verdict.outcome is Outcome.WORKED and not _NO_PUSH.search(output):
            self.last_push = f"`{self._shown(command)}`"
            self.has_unpushed_commit = False

    def _add_commits(self, command: str, output: str, verdict: Verdict, round_number: int) -> None:
        commits = list(_COMMIT_LINE.finditer(output))
        for commit in commits:
            self.branch = commit["branch"].partition(" ")[0]
            self.commits.append(StateEntry(f"{one_line(commit['subject'])} ({commit['hash']})", round_number))
        if commits or (verdict.outcome is Outcome.WORKED and not _NO_COMMIT.search(output)):
            self._take_committed(output)
            self.has_unpushed_commit = True
            if not commits:
                self.commits.append(StateEntry(f"`{self._shown(command)}`", round_number))

    def _take_committed(self, output: str) -> None:
        """After a commit, keep as uncommitted the files that it cannot have had, as only others were added."""
        staged, self._staged = self._staged, []
        count = _FILES_CHANGED.search(output)
        takes_all = not staged or any(word in _STAGES_ALL or "*" in word or "'" in word for word in staged)
        if takes_all or (count and int(count[1]) >= len(self.uncommitted)):
            self.uncommitted.clear()
            self._changed = SearchablePaths()
            self.subagents_worked = False
            return
        for word in staged:
            for path in self._uncommitted_having(word.strip("/")):
                del self.uncommitted[path]

    def _shown(self, command: str) -> str:
        return one_line(shell.without_leading_cd(command, self.working_folder), _COMMAND_WIDTH)
