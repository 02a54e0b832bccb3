"""JSON operations that work at any depth of nesting.

orjson, which reads transcripts, accepts values nested 1,024 deep. That is more than Python's default recursion limit
lets `json` and `==` handle. Each function here gives the standard library's result. It tries the standard library
first, because that is many times faster, and carries on with an explicit stack when that runs out of frames.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from inspector.transcript import safe_json

# A string (perhaps cut off), a bracket, or another literal. Commas, colons and white space lie between the matches.
_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{}]|[^\s\[\]{},:"]+')


def equal(left: object, right: object) -> bool:
    """Return `left == right` for two values that are made of dicts, lists and scalars."""
    try:
        return left == right
    except RecursionError:
        return _equal_with_stack(left, right)


def dumps(value: object, separators: tuple[str, str] = (", ", ": "), indent: int | None = None) -> str:
    """Return what `json.dumps` returns for these arguments with `ensure_ascii=False`."""
    try:
        return json.dumps(value, ensure_ascii=False, separators=separators, indent=indent)
    except RecursionError:
        return "".join(_dump_with_stack(value, separators, indent))


def loads(source: str | bytes) -> Any:
    """Parse JSON and keep integers of any size exact, where orjson would make floats of those over 64 bits.

    Raises `ValueError` if the text is not JSON, or is nested more deeply than orjson accepts.
    """
    try:
        return json.loads(source)
    except RecursionError:
        safe_json.loads(source)  # The parser below trusts its input to be well formed.
        return _load_with_stack(source.decode() if isinstance(source, bytes) else source)


def end_of_object(text: str, start: int, deepest: int) -> int:
    """Return the position after the JSON object that opens at `start`.

    Raises `ValueError` if the object never closes. Past the recursion limit only the brackets are checked, and nesting
    beyond `deepest` levels raises too, so the caller must still parse the object to know that it is well formed.
    """
    try:
        return json.JSONDecoder().raw_decode(text, start)[1]
    except RecursionError:
        return _closing_bracket(text, start, deepest)


def _equal_with_stack(left: object, right: object) -> bool:
    pairs = [(left, right)]
    while pairs:
        left, right = pairs.pop()
        if isinstance(left, dict) and isinstance(right, dict):
            if left.keys() != right.keys():
                return False
            pairs += [(value, right[key]) for key, value in left.items()]
        elif isinstance(left, list) and isinstance(right, list):
            if len(left) != len(right):
                return False
            pairs += zip(left, right, strict=True)
        elif left != right:
            return False
    return True


def _dump_with_stack(root: object, separators: tuple[str, str], indent: int | None) -> Iterator[str]:
    comma, colon = separators

    def line_break(depth: int) -> str:
        return "" if indent is None else "\n" + " " * (indent * depth)

    # What is still to write, last first: either finished text, or a value and its depth.
    stack: list[str | tuple[object, int]] = [(root, 0)]
    while stack:
        step = stack.pop()
        if isinstance(step, str):
            yield step
            continue
        value, depth = step
        if isinstance(value, dict) and value:
            opening, closing = "{", "}"
            members = [(json.dumps(str(key), ensure_ascii=False) + colon, member) for key, member in value.items()]
        elif isinstance(value, list | tuple) and value:
            opening, closing = "[", "]"
            members = [("", member) for member in value]
        else:
            yield json.dumps(value, ensure_ascii=False)
            continue
        stack.append(line_break(depth) + closing)
        for position, (label, member) in reversed(list(enumerate(members))):
            stack.append((member, depth + 1))
            stack.append((comma if position else opening) + line_break(depth + 1) + label)


def _load_with_stack(text: str) -> Any:
    # The members of each container that is still open. Those of an object alternate between key and value.
    open_containers: list[list[Any]] = [[]]
    for token in _TOKEN.findall(text):
        if token in ("[", "{"):
            open_containers.append([])
            continue
        if token == "]":
            value: Any = open_containers.pop()
        elif token == "}":
            members = open_containers.pop()
            value = dict(zip(members[::2], members[1::2], strict=True))
        else:
            value = json.loads(token)
        open_containers[-1].append(value)
    return open_containers[0][0]


def _closing_bracket(text: str, start: int, deepest: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        if depth == 0:
            return token.end()
        if depth > deepest:
            break
    raise ValueError("the object is cut off or nested too deeply")
