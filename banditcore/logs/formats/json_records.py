"""Turns parsed JSON into flat records, however its writer nested the arms."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeAlias

from banditcore.logs import names
from banditcore.logs.writers import ARMS_KEYS, writer_of

Record: TypeAlias = dict[str, Any]

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NESTED = {dict, list}
_FLATTENED_LEVELS = 3
_SETTINGS = ("prior", "priors", "config", "settings", "defaults")
_DETAILS = ("state", "stats", "posterior", "params")
_HISTORIES = re.compile("histor|state|snapshot|traject|update|timeline|series|event|log|rewards")
_LONG_LIST = 30
_PAIR = ("item 1", "item 2")


def flattened(record: Record, levels: int = _FLATTENED_LEVELS) -> Record:
    """`{"state": {"alpha": 2}}` becomes `{"state.alpha": 2}`. Other lists than pairs go."""
    if not _NESTED & set(map(type, record.values())):
        return record
    flat = {}
    for key, value in record.items():
        if are_pairs(value):
            flat.update({f"{key}.{pair['key']}": _only_value(pair["value"]) for pair in value})
        elif isinstance(value, dict):
            inner = flattened(value, levels - 1) if levels else {}
            flat.update({f"{key}.{name}": cell for name, cell in inner.items()})
        elif not isinstance(value, list):
            flat[key] = value
    return flat


def are_pairs(value: Any) -> bool:
    """Whether it lists fields as `{"key": ..., "value": ...}`, as Google Analytics does."""
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(item, dict) and item.keys() == {"key", "value"} for item in value)
    )


def _only_value(value: Any) -> Any:
    """Of `{"string_value": null, "int_value": 3}`, the one that is set."""
    cells = scalars(value if isinstance(value, dict) else {"": value}).values()
    return next((cell for cell in cells if cell is not None), None)


class _Entry(NamedTuple):
    path: tuple[str | int, ...]  # an item of a list goes by its name, if it has one
    inherited: Record
    fields: Record
    holder: Record  # the object in the file, which gives the line number
    is_row: bool = False  # its own fields say all that is known of its arm


def nested_records(root: Any) -> list[tuple[Record, Record]]:
    """One flat record for each entry of an arm, with the object that it came from.

    The keys above an entry name its arm and group, and fields beside them, such as a time, pass
    down to it.
    """
    entries = _without_past_rewards(_entries(root))
    depths = Counter(len(entry.path) for entry in entries)
    depth = max(depths, key=lambda depth: (depths[depth], depth), default=0)
    main = [entry for entry in entries if len(entry.path) == depth]
    by_level = [set(keys) for keys in zip(*(entry.path for entry in main), strict=True)]
    varying = [level for level, keys in enumerate(by_level) if len(keys) > 1]
    dated = [
        level for level, keys in enumerate(by_level) if all(_DATE.match(str(key)) for key in keys)
    ]
    in_time = _lists_run_in_time(main)
    # An entry at another depth, such as a total, gets no arm, and so is reported as skipped.
    return [
        (
            _record(entry, varying, dated, in_time)
            if len(entry.path) == depth
            else flattened(entry.fields),
            entry.holder,
        )
        for entry in entries
    ]


def _entries(root: Any) -> list[_Entry]:
    """Those with fields that we know, unless they stand alone around a long list of rows."""
    known = list(_walk(root, (), {}, strict=True))
    have_peers = len({len(entry.path) for entry in known}) < len(known)
    if have_peers or any(_field("arm", entry.fields) for entry in known):
        return known
    others = list(_walk(root, (), {}, strict=False))
    rows = [entry for entry in others if any(isinstance(key, int) for key in entry.path)]
    return rows if len(rows) >= _LONG_LIST else known or others


def _is_summary(entry: _Entry) -> bool:
    return names.sums_up_an_arm(tuple(flattened(entry.fields)))


def _without_past_rewards(entries: list[_Entry]) -> list[_Entry]:
    """Beliefs or counts already hold the single rewards that are listed elsewhere beside them."""
    parents = {entry.path[:-1] for entry in entries if _is_summary(entry)}
    return [
        entry
        for entry in entries
        if not parents
        or entry.path[:-1] in parents
        or not names.describes_an_arm(tuple(entry.fields))
    ]


def _lists_run_in_time(entries: list[_Entry]) -> bool:
    """Whether anything but a date says that a place in a list is a moment, and not an arm."""
    if not entries or not isinstance(entries[0].path[-1:] and entries[0].path[-1], int):
        return False
    first = entries[0]
    holder = str(first.path[-2]).lower() if len(first.path) > 1 else ""
    if names.candidates("arm", [_singular(holder)]):
        return False
    is_one_reward = list(first.fields) == ["value"]
    if is_one_reward or _HISTORIES.search(holder):
        return True
    if not _is_summary(first):
        return names.describes_an_arm(tuple(first.fields))
    counted = [
        found[0]
        for role in ("alpha", "beta", "pulls", "successes", "failures")
        if (found := names.candidates(role, list(first.fields)))
    ]
    changes = [
        (earlier.fields.get(name), later.fields.get(name))
        for earlier, later in pairwise(entries)
        if earlier.path[:-1] == later.path[:-1]
        for name in counted
    ]
    gains = [b - a for a, b in changes if isinstance(a, int | float) and isinstance(b, int | float)]
    return bool(gains) and min(gains) >= 0 < max(gains)


def _singular(key: str) -> str:
    """`arms` is `arm`, and `alphas` is `alpha`."""
    is_plural = any(
        names.is_listed(role, key[:-1]) for role in ("arm", "alpha", "beta", "mu", "sigma")
    )
    return key[:-1] if key.endswith("s") and is_plural else key


def _record(
    entry: _Entry, varying_levels: list[int], dated_levels: list[int], in_time: bool
) -> Record:
    record = entry.inherited | flattened(entry.fields)
    keys = {level: key for level, key in enumerate(entry.path) if isinstance(key, str)}
    if dated_levels and not _field("time", record):
        record["date"] = keys.pop(dated_levels[0])
    key_levels = [level for level in varying_levels if level in keys]
    own_level = len(entry.path) - 1
    is_wrapped = own_level in keys and own_level - 1 in varying_levels[-1:]
    if found := _writers_arm(entry.path, record):
        arms_key, arm_level = found
        record[arms_key] = entry.path[arm_level]
        for name, stand_in in writer_of(record).stand_ins.items():
            if record.get(name) is None:
                record[name] = record.get(stand_in)
        # Below an arm, a list holds its belief about each of several objectives.
        places = [level for level in varying_levels if level > arm_level and level not in keys]
        keys |= {level: f"objective {int(entry.path[level]) + 1}" for level in places}
        key_levels += places
    elif is_wrapped and (
        _field("arm", record) or (own_level - 1 not in keys and _has_labels(record))
    ):
        arm_level = own_level - 1  # the last key, such as `_source`, is the same in every item
    elif entry.is_row or (
        _field("arm", record) and (own_level not in keys or _name_of(record) == keys[own_level])
    ):
        arm_level = own_level
    else:
        # Under its own key; or one moment of many, under its arm's key; or a place in a list.
        is_timed = _field("time", record) or _field("step", record)
        levels = (key_levels or (keys if is_timed else ())) if is_timed or in_time else ()
        arm_level = own_level if own_level in keys else max(levels, default=own_level)
        # The one key above a list of labelled pulls, such as `data`, is only an envelope.
        is_list = own_level not in keys and (in_time or arm_level != own_level)
        is_envelope = is_list and not key_levels and _has_labels(record)
        if entry.path and not (is_envelope or _field("arm", record, strong=True)):
            record["arm_id"] = entry.path[arm_level]
    group = [keys[level] for level in key_levels if level != arm_level]
    if group and not _field("group", record):
        record["group"] = " / ".join(group)
    return record


def _has_labels(record: Record) -> bool:
    return bool(_field("arm", record)) or any(
        names.may_name_arms(key) or not (names.is_id(key) or _DATE.match(cell))
        for key, cell in _labels(record).items()
    )


def _writers_arm(path: tuple[str | int, ...], record: Record) -> tuple[str, int] | None:
    """The key under which a known writer keeps its arms, and the level of their names."""
    for level, key in enumerate(path[:-1]):
        if key in ARMS_KEYS and writer_of([str(key), *record]).arms_key == key:
            return str(key), level + 1
    return None


def _field(role: str, record: Record, strong: bool = False) -> str | None:
    """With `strong`, not a field such as `name`, which could name anything."""
    found = names.candidates(role, list(record))
    return found[0] if found and (not strong or role in names.plain(found[0])) else None


def _name_of(item: Any) -> str | None:
    if not isinstance(item, dict):
        return None
    name = item.get(_field("arm", item) or "id")
    return None if name is None or isinstance(name, dict | list) else str(name)


def _walk(node: Any, path: tuple[str | int, ...], above: Record, strict: bool) -> Iterator[_Entry]:
    """Without `strict`, an innermost object or its holder is an entry, whatever its fields."""
    if isinstance(node, list):
        if not strict and node and all(type(item) in (int, float, bool) for item in node):
            yield from _entries_of_numbers(node, path, above)
            return
        yield from _walk_all(
            [(_name_of(item) or place, item) for place, item in enumerate(node)],
            path,
            above,
            strict,
        )
        return
    if not isinstance(node, dict):
        return
    holder, node = node, _with_values_unwrapped(node)
    own = scalars(node)
    is_entry = names.describes_an_arm(tuple(own)) if strict else bool(own)
    inner = []
    if len(own) < len(node):
        is_item = bool(path) and isinstance(path[-1], int)
        passed = above | _passed_down(node) | (_labels(own) if is_item else {})
        if strict and (rows := _transposed(node)):
            yield from (_Entry((*path, key), passed, row, node) for key, row in rows.items())
            return
        if not strict and is_item and _labels(own) and (samples := _zipped(node)):
            yield from (_Entry((*path, at), passed, row, holder, True) for at, row in samples)
            return
        children = [(key, child) for key, child in node.items() if key.lower() not in _SETTINGS]
        inner = _walk_all(children, path, passed, strict)
    # One object inside an entry is a detail of it.
    is_detail = len(inner) == 1 and inner[0].path[:-1] == path
    if (is_detail and inner[0].path[-1] in _DETAILS) or (is_entry and (is_detail or not inner)):
        yield _Entry(path, above, node, holder, node is not holder and bool(_labels(own)))
    else:
        yield from inner


def _with_values_unwrapped(node: Record) -> Record:
    """In a labelled item with a count of its own, `"clicks": {"value": 3}` is one more figure."""
    wrapped = {k: v["value"] for k, v in node.items() if type(v) is dict and list(v) == ["value"]}
    kinds = set(map(type, node.values())) if wrapped else set()
    return node | wrapped if {int, str} <= kinds else node


def _zipped(node: Record) -> list[tuple[int, Record]]:
    """A labelled item's equally long lists of numbers are columns, such as each run's time."""
    lists = {key: cells for key, cells in node.items() if isinstance(cells, list)}
    if len(set(map(len, lists.values()))) != 1 or dict in map(type, node.values()):
        return []
    rows = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    are_numbers = all(type(cell) in (int, float, bool) for row in rows for cell in row.values())
    return list(enumerate(rows)) if are_numbers and len(rows) > len(_PAIR) else []


def _entries_of_numbers(
    numbers: list[Any], path: tuple[str | int, ...], above: Record
) -> list[_Entry]:
    """A pair, such as α and β, whose meaning the reader asks for; or an arm's rewards."""
    if len(numbers) == 2:
        return [_Entry(path, above, dict(zip(_PAIR, numbers, strict=True)), above)]
    return [_Entry((*path, at), above, {"value": each}, above) for at, each in enumerate(numbers)]


def _walk_all(
    children: list[tuple[Any, Any]], path: tuple[str | int, ...], above: Record, strict: bool
) -> list[_Entry]:
    """An object that lacks some of its siblings' fields is kept, to be reported as incomplete."""
    found = [list(_walk(child, (*path, key), above, strict)) for key, child in children]
    usual = {
        key
        for entries in found
        for entry in entries[:1]
        if entry.path[:-1] == path
        for key in entry.fields
    }
    for entries, (key, child) in zip(found, children, strict=True):
        if not entries and isinstance(child, dict) and usual & child.keys():
            entries.append(_Entry((*path, key), above, child, child))
    return [entry for entries in found for entry in entries]


def scalars(node: Record) -> Record:
    return {key: cell for key, cell in node.items() if not isinstance(cell, dict | list)}


def _passed_down(node: Record) -> Record:
    settings = {key: cell for key, cell in node.items() if key.lower() in _SETTINGS}
    fields = scalars(node)
    fields |= {key: cell for key, cell in flattened(settings).items() if "prior" in key.lower()}
    keys = [_field(role, fields) for role in ("group", "time", "step", "prior_alpha", "prior_beta")]
    return {key: fields[key] for key in (*keys, _field("arm", fields, strong=True)) if key}


def _labels(fields: Record) -> Record:
    """Texts that may be all that tells one item of a list from the next, such as `shop`."""
    return {
        k: cell for k, cell in fields.items() if isinstance(cell, str) and not names.is_known(k)
    }


def _transposed(node: Record) -> dict[Any, Record]:
    """Rows of `{"alpha": [...], "beta": [...]}`, or of the same with an object for each field."""
    columns: dict[str, dict[Any, Any]] = {
        _singular(key): dict(enumerate(cells)) if isinstance(cells, list) else cells
        for key, cells in node.items()
        if isinstance(cells, dict | list) and names.is_known(_singular(key))
    }
    # Two arms may themselves be called alpha and beta.
    columns = {
        name: cells
        for name, cells in columns.items()
        if cells == scalars(cells)
        and not names.describes_an_arm(tuple(map(str, islice(cells, 20))))
    }
    if not names.describes_an_arm(tuple(columns)):
        return {}
    keys = dict.fromkeys(key for cells in columns.values() for key in cells)
    rows = [{name: cells.get(key) for name, cells in columns.items()} for key in keys]
    return dict(enumerate(rows) if _field("arm", columns) else zip(keys, rows, strict=True))
