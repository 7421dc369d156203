"""An analysis as one HTML file that needs no network."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

from banditcore.analysis import Analysis
from banditcore.bandit import Bandit
from banditcore.text.numbers import plural
from banditcore.text.options import as_flag, spell
from banditcore.verdict.summary import GroupStatus
from banditcore.whatif.study import DEFAULT_POLICIES, WhatIf, study
from banditscope.escaping import html_table
from banditscope.figures.evidence import evidence_figure
from banditscope.report.sections import chart_sections, charted_parts
from banditscope.tables import leaderboard as tables
from banditscope.tables import summary as summary_tables
from banditscope.tables.segments import segment_table

MAX_BYTES = 7_800_000
MAX_GROUPS = summary_tables.MAX_FORECASTS
MAX_GROUPS_DRAWN = 8
MAX_GROUPS_STUDIED = 3  # a what-if takes about a second
MAX_ROWS = 100
MAX_FINDINGS = 20
MAX_TEXT = 2_000


def report_html(
    analysis: Analysis, title: str = "Bandit log", what_ifs: Sequence[WhatIf] = ()
) -> str:
    """Groups come worst first. Those that do not fit lose their charts, then their section.

    A group with a study in `what_ifs` comes before the others, and shows that study.
    """
    studies = {each.group: each for each in what_ifs}
    groups = sorted(analysis.summary.groups, key=lambda each: each.group not in studies)
    # The studies run in compiled code, and so can go on while Python draws the charts.
    with ThreadPoolExecutor(1) as background:
        pending = {
            each.place: background.submit(_what_if, analysis.bandits[each.place], studies, rank)
            for rank, each in enumerate(groups[:MAX_GROUPS])
        }
        return _page(analysis, title, groups, pending)


def _what_if(bandit: Bandit, given: Mapping[str | None, WhatIf], rank: int) -> WhatIf | None:
    if bandit.group in given or rank >= MAX_GROUPS_STUDIED or len(bandit.leaderboard.arms) < 2:
        return given.get(bandit.group)
    return study(bandit, DEFAULT_POLICIES)


def _page(
    analysis: Analysis,
    title: str,
    groups: Sequence[GroupStatus],
    what_ifs: Mapping[int, Future[WhatIf | None]],
) -> str:
    now = datetime.now(UTC)
    reading = analysis.history.reading
    frame = {
        "title": title,
        "style": Markup((files("banditscope") / "assets" / "text.css").read_text("utf-8")),
        "touch": Markup((files("banditscope") / "assets" / "touch.js").read_text("utf-8")),
        "plotly": Markup(get_plotlyjs()),
        "summary": analysis.summary,
        "rows": summary_tables.summary_table(analysis, MAX_GROUPS) if len(groups) > 1 else None,
        "age": summary_tables.last_row_sentence(analysis.history, now.timestamp()),
        "written": f"{now:%H:%M} UTC on {now.day} {now:%b %Y}",
        "reading": reading,
        "skipped": pd.DataFrame(reading.skipped.examples()).rename(columns=str.capitalize),
    }
    room = MAX_BYTES - len(_render("page.html", sections={}, **frame).encode())
    sections: dict[int, Markup] = {}
    for rank, each in enumerate(groups[:MAX_GROUPS]):
        what_if, drawn = what_ifs[each.place], rank < MAX_GROUPS_DRAWN
        section = _group(analysis, each, what_if, drawn)
        if drawn and len(section.encode()) > room:
            section = _group(analysis, each, what_if, drawn=False)
        if (room := room - len(section.encode())) < 0:
            break
        sections[each.place] = section
    return str(_render("page.html", sections=sections, **frame))


def _group(
    analysis: Analysis, group: GroupStatus, pending: Future[WhatIf | None], drawn: bool
) -> Markup:
    bandit = analysis.bandits[group.place]
    findings = [
        (each, evidence_figure(each, bandit.history) if drawn and each.evidence else None)
        for each in bandit.findings[:MAX_FINDINGS]
    ]
    sections = list(chart_sections(bandit)) if drawn else []
    what_if = pending.result()
    return _render(
        "group.html",
        bandit=bandit,
        place=group.place,
        verdict=bandit.verdict(analysis.tolerance_of(bandit.group)),
        what_if=what_if,
        what_if_parts=list(charted_parts(what_if, drawn)) if what_if else [],
        segments=segment_table(bandit),
        leaderboard=tables.leaderboard_table(bandit, MAX_ROWS),
        findings=findings,
        sections=sections,
    )


def _render(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(values))


def _as_text(value: Any) -> str:
    """Every value that a template prints passes here, before it is escaped."""
    if isinstance(value, Markup):
        return value
    text = spell(value, as_flag)
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}…"


def _table(table: pd.DataFrame, kind: str) -> Markup:
    return Markup(html_table(table.head(MAX_ROWS).map(_as_text), tables.COLUMN_HELP, kind))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, ""),
    autoescape=True,
    finalize=_as_text,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies.update({"json.dumps_function": to_json_plotly, "json.dumps_kwargs": {}})
_TEMPLATES.filters.update(plural=plural, table=_table, thousands="{:,}".format)
_TEMPLATES.globals.update(
    tables=tables, summary_tables=summary_tables, MAX_ROWS=MAX_ROWS, MAX_FINDINGS=MAX_FINDINGS
)
