"""Seeded damage to JSON and JSONL, by the byte and by the structure."""

import json

ODD_VALUES = (
    *(None, True, False, 0, 1, -1, 7, 2**31, 2**63 - 1, 2**64 - 1, -(2**63), 10**400, 0.5, 1e308, float("nan")),
    *(
        "",
        " ",
        "\n",
        "x",
        "0",
        "..",
        "../../x",
        "a\0b",
        "\ud83d",
        "\u202egpj",
        "İß\U0001f600",
        "word " * 600,
        "y" * 5_000,
    ),
    *("\x1b]52;c;aGk=\x07\x1b[2J\x9b1m", "[bold]a[/nope]", "=1+1", "'; $(x) %s {0}", "<synthetic>", "--x"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2026-03-02T09:00:00", "2026-13-45"),
    *(
        [],
        [[]],
        [None],
        [{}],
        ["x"],
        [-1],
        [2**63 - 1],
        [[5, 1]],
        {},
        {"type": []},
        {"type": "text"},
        {"type": "image"},
    ),
)
ODD_BYTES = (
    b"\0",
    b"\n",
    b"\r",
    b'"',
    b"\\",
    b"{",
    b"}",
    b"[",
    b",",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\\ud83d",
    b"9" * 9,
    b"-",
)
_DEPTHS = (40, 300, 600, 990, 1_015, 5_000)
_NESTED = "NESTED-HERE"


def mutate(data, pick, whole=False):
    """`whole`: the data is one JSON value, not one on each line."""
    lines = [data] if whole else data.splitlines(keepends=True)
    for _ in range(pick.choice((1, 1, 2, 3, 6))):
        change = pick.choice(
            (_value, _value, _value, _value, _everywhere, _borrowed, _missing, _nested, _order, _bytes)
        )
        if lines:
            change(lines, pick.randrange(len(lines)), pick)
    return b"".join(lines)


def places(value):
    for key, each in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(each)


def _parsed(line):
    try:
        record = json.loads(line)
        return record, list(places(record))
    except (ValueError, RecursionError):
        return None, []


def _edit(lines, at, pick, change):
    record, found = _parsed(lines[at])
    if found:
        change(*pick.choice(found))
        lines[at] = json.dumps(record).encode() + b"\n"


def _value(lines, at, pick):
    _edit(lines, at, pick, lambda holder, key: holder.__setitem__(key, pick.choice(ODD_VALUES)))


def _missing(lines, at, pick):
    _edit(lines, at, pick, lambda holder, key: holder.pop(key))


def _everywhere(lines, at, pick):
    """One field is odd in every record, as a new version of a client would make it."""
    if found := _parsed(lines[at])[1]:
        name, value = pick.choice(found)[1], pick.choice(ODD_VALUES)
        for number, (record, found) in enumerate(map(_parsed, lines)):
            if holders := [holder for holder, key in found if key == name]:
                for holder in holders:
                    holder[name] = value
                lines[number] = json.dumps(record).encode() + b"\n"


def _borrowed(lines, at, pick):
    """A value from another record, which makes cycles, repeated ids and records of the wrong type."""
    others = _parsed(pick.choice(lines))[1]

    def change(holder, key):
        alike = [each[name] for each, name in others if name == key or (_is_id(name) and _is_id(key))]
        holder[key] = pick.choice(alike or [None])

    _edit(lines, at, pick, change)


def _is_id(key):
    return str(key).lower().endswith("id")


def _nested(lines, at, pick):
    _edit(lines, at, pick, lambda holder, key: holder.__setitem__(key, _NESTED))
    depth, (opening, closing) = pick.choice(_DEPTHS), pick.choice(((b"[", b"]"), (b'{"content":', b"}")))
    lines[at] = lines[at].replace(f'"{_NESTED}"'.encode(), opening * depth + b'"x"' + closing * depth)


def _order(lines, at, pick):
    to = pick.randrange(len(lines))
    match pick.randrange(5):
        case 0:
            lines.insert(to, lines[at])
        case 1:
            lines.insert(to, lines.pop(at))
        case 2:
            del lines[at]
        case 3:
            del lines[min(at, to) : max(at, to)]
        case 4:
            lines += lines[min(at, to) : max(at, to)]


def _bytes(lines, at, pick):
    line = lines[at]
    cut = pick.randrange(len(line) + 1)
    match pick.randrange(5):
        case 0:
            lines[at] = line[:cut] + pick.choice(ODD_BYTES) + line[cut:]
        case 1:
            lines[at] = line[:cut] + pick.randbytes(1) + line[cut + 1 :]
        case 2:
            lines[at] = line[:cut] + line[cut + pick.randrange(40) :]
        case 3:
            lines[at] = line[:cut]
        case 4:
            lines[at:] = [line[:cut]]
