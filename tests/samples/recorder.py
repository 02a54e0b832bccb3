"""A builder whose usage follows the text, with tools that really work on a project held in memory."""

import difflib
import json
import re
from datetime import timedelta
from string import ascii_letters, digits

from inspector.tokens.estimator import Estimator
from tests.samples.project import MODULE, TESTS, Resource
from tests.support.builder import Builder

CACHE_LIFE = timedelta(hours=1)


class Recorder(Builder):
    def __init__(self, seed, app, resources, overhead, branch):
        super().__init__(seed, cwd=f"/home/dev/{app}", context=overhead)
        self.app, self.overhead, self.branch = app, overhead, branch
        self.estimator = Estimator.for_model(self.model)
        self.resources = [Resource(app, spec, self.random) for spec in resources.split()]
        self.files = {each.module: each.fill(MODULE) for each in self.resources}
        self.files |= {each.tests: each.fill(TESTS) for each in self.resources}
        self.committed = dict(self.files)
        self.cached, self.cached_at = 0, self.clock

    def add(self, type, **fields):
        self.clock += timedelta(milliseconds=self.random.randrange(-6_000, 6_000))
        return super().add(type, gitBranch=self.branch, **fields)

    def weigh(self, kind, text):
        # No tokenizer agrees with the estimator to the token.
        wobble = self.random.uniform(0.97, 1.03)
        return round((self.estimator.text(text) + self.estimator.framing.get(kind, 0)) * wobble)

    def prompt(self, content, **fields):
        self.context += self.weigh("user", content)
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def queued(self, text):
        self.context += self.weigh("user", text)
        return super().queued(text)

    def reply(self, *blocks, **options):
        blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
        output = sum(
            self.weigh("call", json.dumps(each["input"])) if "input" in each else self.weigh("text", each[each["type"]])
            for each in blocks
        )
        read = self.cached if self.clock - self.cached_at < CACHE_LIFE else 0
        usage = {"input_tokens": 3, "cache_read_input_tokens": read}
        written = self.context - read - 3
        usage |= {"cache_creation_input_tokens": written, "cache_creation": {"ephemeral_1h_input_tokens": written}}
        self.cached, self.cached_at = self.context - 3, self.clock
        return super().reply(*blocks, output=output, usage=usage)

    def thinking(self, text):
        return super().thinking(text) | {"signature": "".join(self.random.choices(ascii_letters + digits, k=88))}

    def result(self, call, content="ok", error=False, **fields):
        context = self.context + self.weigh("result", content)
        record = super().result(call, content, error, **fields)
        self.context = context
        return record

    def together(self, *uses, say=None, think=None):
        """A round of one or more calls, each given as (call, its result, whether that is an error)."""
        words = [*([self.thinking(think)] if think else []), *([say] if say else [])]
        lines = self.reply(*words, *(call for call, _, _ in uses))
        for (call, content, error), line in zip(uses, lines[len(words) :], strict=True):
            self.leaf = line["uuid"]
            self.result(call, content, error, **({"toolUseResult": self._view(call)} if call["name"] == "Read" else {}))

    def _view(self, call):
        path = call["input"]["file_path"]
        content = self.files[path.removeprefix(f"{self.cwd}/")]
        lines = content.count("\n") + 1
        file = {"filePath": path, "content": content, "numLines": lines, "startLine": 1, "totalLines": lines}
        return {"type": "text", "file": file}

    def summarised(self, summary, trigger):
        context = self.overhead + self.weigh("summary", summary)
        self.compact(summary, trigger, context)
        self.cached = self.overhead

    def reading(self, path):
        numbered = (f"{number}\t{line}" for number, line in enumerate(self.files[path].split("\n"), 1))
        return self.call("Read", file_path=f"{self.cwd}/{path}"), "\n".join(numbered), False

    def editing(self, path, old, new):
        assert self.files[path].count(old) == 1, (path, old)
        self.files[path] = self.files[path].replace(old, new)
        call = self.call("Edit", file_path=f"{self.cwd}/{path}", old_string=old, new_string=new)
        return call, f"The file {self.cwd}/{path} has been updated.", False

    def writing(self, path, content):
        self.files[path] = content
        call = self.call("Write", file_path=f"{self.cwd}/{path}", content=content)
        return call, f"Created {self.cwd}/{path}", False

    def searching(self, pattern):
        found = [
            f"{path}:{number}:{line}"
            for path, content in sorted(self.files.items())
            for number, line in enumerate(content.split("\n"), 1)
            if pattern in line
        ]
        call = self.call("Grep", pattern=re.escape(pattern).replace("\\ ", " "), output_mode="content")
        return call, "\n".join(found) or "No matches found", False

    def running(self, command, description, output, error=False):
        return self.call("Bash", command=command, description=description), output, error

    def planning(self, tasks, done):
        states = ["completed"] * done + ["in_progress"] + ["pending"] * len(tasks)
        todos = [{"content": task, "status": state} for task, state in zip(tasks, states, strict=False)]
        return self.call("TodoWrite", todos=todos), "The to-do list has been updated.", False

    def testing(self, path=None, error=None):
        """Runs one file, whose last test fails with `error`, or the whole suite."""
        paths = [path] if path else sorted(each for each in self.files if each.startswith("tests/"))
        names = [f"{each}::{name}" for each in paths for name in re.findall(r"def (test_\w+)", self.files[each])]
        lines = [" test session starts ".center(80, "="), f"rootdir: {self.cwd}", f"collected {len(names)} items", ""]
        for at, name in enumerate(names, 1):
            verdict = "FAILED" if error and at == len(names) else "PASSED"
            lines.append(f"{name} {verdict} [{at * 100 // len(names):3}%]")
        if error:
            source = self.files[path].rstrip().split("\n")
            *body, last = source[max(at for at, line in enumerate(source) if line.startswith("def ")) :]
            lines += ["", " FAILURES ".center(80, "="), f" {names[-1].partition('::')[2]} ".center(80, "_"), ""]
            lines += [*(f"    {line}" for line in body), f">   {last}", f"E       {error}", ""]
            lines += [f"{path}:{len(source)}: {error.partition(':')[0]}", f"FAILED {names[-1]} - {error}"]
        tally = f"1 failed, {len(names) - 1} passed" if error else f"{len(names)} passed"
        lines.append(f" {tally} in {len(names) * self.random.uniform(0.04, 0.09):.2f}s ".center(80, "="))
        output = "\n".join(["Exit code 1", *lines] if error else lines)
        return self.running(f"uv run pytest {path or 'tests'} -v", "Run the tests", output, bool(error))

    def _diff(self):
        return [
            line
            for path, content in sorted(self.files.items())
            for line in difflib.unified_diff(
                self.committed.get(path, "").splitlines(), content.splitlines(), f"a/{path}", f"b/{path}", lineterm=""
            )
        ]

    def diffing(self):
        return self.running("git diff", "Review the changes", "\n".join(self._diff()))

    def committing(self, message):
        marks = [line[:3] if line[:3] in ("+++", "---") else line[:1] for line in self._diff()]
        self.committed = dict(self.files)
        output = (
            f"[{self.branch} {self.random.getrandbits(28):07x}] {message}\n {marks.count('+++')} files changed, "
            f"{marks.count('+')} insertions(+), {marks.count('-')} deletions(-)"
        )
        return self.running(f'git add -A && git commit -m "{message}"', "Commit", output)

    def logging(self, tokens, trouble):
        """About so many tokens of the staging log, in which `trouble` shows now and then."""
        lines, clock, pick = [], self.clock - timedelta(minutes=20), self.random
        while tokens > 0:
            clock += timedelta(milliseconds=pick.randrange(40, 4_000))
            resource, number = pick.choice(self.resources), pick.randrange(10_000, 99_999)
            usual = f"INFO  {self.app}.{resource.many} {resource.one}.{pick.choice(['created', 'confirmed'])}"
            event = f"WARN  {self.app}.{resource.many} {trouble}" if trouble and pick.random() < 0.08 else usual
            stamp = clock.isoformat(timespec="milliseconds")[:-6]
            lines.append(f"{stamp}Z worker-{pick.randrange(1, 4)} {event} id={number} took={pick.randrange(9, 900)}ms")
            tokens -= self.estimator.text(lines[-1] + "\n")
        command = f"kubectl -n staging logs deploy/{self.app}-worker --tail={len(lines)}"
        return self.running(command, "Read the staging log", "\n".join(lines))
