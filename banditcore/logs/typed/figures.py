"""Figures as a report shows them: 210/5012, 71 (3.8), 7.4 ± 2.1, and 12.5K."""

import re

from banditcore.logs import names
from banditcore.logs.tables.table import NOTE_REASON
from banditcore.logs.typed.sheet import Sheet

_COUNT = r"(\d{1,3}(?:,\d{3}){1,4}|\d{1,15})"
_FRACTION = re.compile(rf"{_COUNT} ?(?:/|of|out of) ?{_COUNT}(?: ?\([\d., ]+%?\))?")
_ABBREVIATED = re.compile(r"(\d{1,3})(?:[.,](\d{1,2}))? ?([kKM])")
_WITH_PERCENT = re.compile(rf"{_COUNT} ?\([\d.,]+\)")
_PLUS_MINUS = r"\s*(?:±|\+/?-)\s*"
_WITH_SPREAD = re.compile(rf"([-\u2212]?[\d.,]+)(?:{_PLUS_MINUS}|\s*\()([\d.,]+)\)?")
_KIND_OF_SPREAD = re.compile(
    rf"(?i)[\s,(]*(?:\b(?:mean|avg|M)\b)?(?:{_PLUS_MINUS}|\s*\()(?:(sd|std)|sem?)\b\)*"
)
_SIZED = re.compile(rf"(?i)(.+?)[\s,(]+n ?= ?{_COUNT}\)?")
_MARKS = {"score", "grade", "mark", "marks", "points", "rating"}
_POWERS = {"k": 3, "K": 3, "M": 6}
_USUAL_RATE = 0.05


def split_fractions(sheet: Sheet) -> None:
    """Where nothing else counts the pulls, such a column becomes two."""
    if names.candidates("pulls", sheet.cells):
        return
    for name, cells in list(sheet.cells.items()):
        if names.is_clock(name) or not all(map(_FRACTION.fullmatch, filter(None, cells))):
            continue
        pairs = [
            [int(part.replace(",", "")) for part in found.groups()]
            for found in filter(None, map(_FRACTION.fullmatch, cells))
        ]
        if len({whole for _, whole in pairs}) == 1 and _MARKS.intersection(names.words(name)):
            sheet.write(name, [re.split("[ /]", cell)[0] for cell in cells])  # 4 out of 10 is 4
            continue
        is_date = all(part <= 12 and (whole <= 31 or 1990 < whole < 2100) for part, whole in pairs)
        if len(pairs) < len(cells) or is_date or any(part > whole for part, whole in pairs):
            continue
        counted, _, among = (part.strip() for part in name.partition("/"))
        if not names.tiers("pulls", [among]):
            counted, among = name, "total"
        del sheet.cells[name]
        sheet.add(counted, [str(part) for part, _ in pairs])
        sheet.add(among, [str(whole) for _, whole in pairs])
        return


def lift_sizes(sheet: Sheet) -> None:
    """A paper heads each arm with its size, as `Placebo (n=205)`, and gives each outcome a row."""
    label, *arms = sheet.cells
    headings = [found for name in arms if (found := _SIZED.fullmatch(name))]
    if len(headings) < 2:
        return
    sizes = {found: int(found[2].replace(",", "")) for found in headings}
    notes = [line for at, line in enumerate(sheet.lines) if not any(sheet.row(at)[1:])]
    sheet.drop(notes[: len(sheet) - 1], NOTE_REASON)
    outcomes = sheet.cells[label]
    counts, means = dict[str, list[str]](), dict[str, list[str]]()
    for found, size in sizes.items():
        arm, cells = found[1], sheet.cells[found[0]]
        counts[f"with outcome ({arm})"] = [_count_of(cell, size) for cell in cells]
        pairs = list(map(_mean_and_sd, outcomes, cells))
        means[f"mean ({arm})"], means[f"sd ({arm})"] = map(list, zip(*pairs, strict=True))
    for figures, kind in ((counts, "count with its percentage"), (means, "mean with its SD")):
        is_read = [all(row) for row in zip(*figures.values(), strict=True)]
        if any(is_read):
            sheet.cells = {}
            sheet.add(names.TITLE_COLUMN, outcomes)
            for found, size in sizes.items():
                sheet.add(f"n ({found[1]})", [str(size)] * len(sheet))
            for name, cells in figures.items():
                sheet.add(name, cells)
            others = [line for line, kept in zip(sheet.lines, is_read, strict=True) if not kept]
            sheet.drop(others, f"it holds no {kind}")
            return


def _mean_and_sd(outcome: str, cell: str) -> tuple[str, str]:
    kind, found = _KIND_OF_SPREAD.search(outcome), _WITH_SPREAD.fullmatch(cell)
    return (found[1], found[2]) if found and kind and kind[1] else ("", "")


def _count_of(cell: str, size: int) -> str:
    """Of `31 (14.8)`, if that is the percentage of `size`. A mean with its spread seldom fits."""
    found = re.fullmatch(rf"{_COUNT} ?\((\d+(?:\.\d+)?) ?%?\)", cell)
    count = found[1].replace(",", "") if found else ""
    return count if found and size and abs(100 * int(count) / size - float(found[2])) <= 0.5 else ""


def drop_percentages(sheet: Sheet) -> None:
    """Under a heading such as `Readmitted, n (%)`, a count's percentage needs no sign."""
    for name, cells in list(sheet.cells.items()):
        found = [_WITH_PERCENT.fullmatch(cell) for cell in cells]
        if "(%)" in name and all(found):
            del sheet.cells[name]
            title = re.sub(r"(?i)[\s,]*(\b(n|no\.?) ?)?\(%\)", "", name) or "count"
            sheet.add(title, [each[1].replace(",", "") for each in found if each])


def split_spreads(sheet: Sheet) -> None:
    """`7.4 ± 2.1` becomes a mean and its spread, of the kind that the heading names."""
    for name, cells in list(sheet.cells.items()):
        pairs = [found for found in map(_WITH_SPREAD.fullmatch, cells) if found]
        kind = _KIND_OF_SPREAD.search(name)
        if len(pairs) < len(cells) or not (kind or re.search(_PLUS_MINUS, cells[0])):
            continue
        title = _KIND_OF_SPREAD.sub("", name).strip()
        mean = title if "mean" in names.words(title) else f"mean {title}".strip()
        spread = f"{title} {'se' if kind and not kind[1] else 'sd'}".strip()
        del sheet.cells[name]
        sheet.add(mean, [found[1] for found in pairs])
        sheet.add(spread, [found[2] for found in pairs])
        if not kind:
            sheet.refusals[spread] = (
                f"“{name}” of {sheet.table.name} holds figures such as {cells[0]}. The second "
                "number could be a standard deviation or a standard error. End the heading with "
                "“± SD” or “± SE” to say which."
            )


def expand_abbreviations(sheet: Sheet) -> None:
    """They are read, unless the rounding could pass for a difference between the arms."""
    rounding: dict[str, dict[int, float]] = {}
    for name, cells in list(sheet.cells.items()):
        is_count = any(names.tiers(role, [name]) for role in ("pulls", "successes", "failures"))
        if not is_count:
            continue
        expanded = list(cells)
        for at, found in enumerate(map(_ABBREVIATED.fullmatch, cells)):
            if found and (digits := int(found[1] + (found[2] or ""))):
                expanded[at] = str(digits * 10 ** (_POWERS[found[3]] - len(found[2] or "")))
                rounding.setdefault(name, {})[at] = 0.5 / digits
                example = found[0]
        if name in rounding:
            sheet.write(name, expanded)
            sheet.table.note(f"“{name}” holds rounded counts, such as {example}.")
    counted = names.candidates("successes", sheet.cells)
    for name, shares in rounding.items():
        successes = sheet.numbers(counted[0]) if counted else sheet.numbers(name) * _USUAL_RATE
        # Chance moves a count of n successes by about one part in √n.
        if any(share**2 * successes[at] > 1 for at, share in shares.items()):
            sheet.refusals[name] = (
                f"The counts in “{name}” of {sheet.table.name} are rounded to thousands or "
                "millions, by more than chance would move them. Export the exact numbers."
            )
