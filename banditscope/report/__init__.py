"""An analysis as one HTML file that needs no network."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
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
from banditcore.text.options import Option, as_flag, spell
from banditcore.verdict.summary import GroupStatus
from banditcore.whatif.study import WhatIf, study
from banditscope.escaping import html_table
from banditscope.figures.evidence import evidence_figure
from banditscope.figures.intervals import interval_image
from banditscope.figures.lifts import lifts
from banditscope.report.focus import Focus as Focus
from banditscope.report.sections import charted_parts, course_section, fisher_sections
from banditscope.tables import leaderboard as tables
from banditscope.tables.segments import segment_table
from banditscope.tables.summary import MAX_FORECASTS, SummaryTable, last_row_sentence

MAX_BYTES = 7_800_000
MAX_GROUPS = MAX_FORECASTS
MAX_GROUPS_DRAWN = 8
MAX_GROUPS_STUDIED = 3  # a what-if takes about a second
MAX_ROWS = 100
ROWS_UNFOLDED = 8
MAX_FINDINGS = 20
MAX_TEXT = 2_000


def report_html(
    analysis: Analysis,
    title: str = "Bandit log",
    what_ifs: Sequence[WhatIf] = (),
    *,
    only_group: str | None = None,
    focus: Focus | None = None,
) -> str:
    """Groups come worst first. Those that do not fit lose their charts, then their section.

    A group with a study in `what_ifs` comes before the others, and shows that study unfolded.
    `only_group` leaves the others out. `focus` is what a visitor of the dashboard had on show.
    """
    focus, studies = focus or Focus(), {each.group: each for each in what_ifs}
    groups = sorted(
        analysis.summary.groups,
        key=lambda each: each.place != focus.place and each.group not in studies,
    )
    if only_group is not None:
        wanted = analysis.bandit(only_group)
        groups = [each for each in groups if each.group == wanted.group]

    def what_if(bandit: Bandit, rank: int) -> WhatIf | None:
        is_studied = rank < MAX_GROUPS_STUDIED and len(bandit.leaderboard.arms) > 1
        if bandit.group in studies or not is_studied:
            return studies.get(bandit.group)
        return study(bandit, focus.policies)

    # The studies run in compiled code, and so can go on while Python draws the charts.
    with ThreadPoolExecutor(1) as background:
        pending = [
            background.submit(what_if, analysis.bandits[each.place], rank)
            for rank, each in enumerate(groups[:MAX_GROUPS])
        ]
        frame = _frame(analysis, title, len(groups), focus)
        room = MAX_BYTES - len(_render("page.html", sections={}, **frame).encode())
        sections: dict[int, Markup] = {}
        for rank, (each, studied) in enumerate(zip(groups, pending, strict=False)):
            own = focus if each.place == focus.place else Focus()
            draw = partial(_group, analysis, each, own, studied, each.group in studies, len(groups))
            section = draw(drawn=rank < MAX_GROUPS_DRAWN)
            if rank < MAX_GROUPS_DRAWN and len(section.encode()) > room:
                section = draw(drawn=False)
            if (room := room - len(section.encode())) < 0:
                break
            sections[each.place] = section
    return str(_render("page.html", sections=sections, **frame))


def _frame(analysis: Analysis, title: str, groups: int, focus: Focus) -> dict[str, Any]:
    """What the page holds besides its groups' sections."""
    now, reading = datetime.now(UTC), analysis.history.reading
    return {
        "title": title,
        "style": _assets("text.css", "lifts.css", "report.css"),
        "plotly": Markup(get_plotlyjs()),
        "scripts": _assets("touch.js", "fit_charts.js", "report.js"),
        "summary": analysis.summary,
        "count": groups,
        "overview": SummaryTable(analysis, MAX_GROUPS) if groups > 1 else None,
        "on_show": next(
            (each for each in analysis.summary.groups if each.place == focus.place), None
        ),
        "age": last_row_sentence(analysis.history, now.timestamp()),
        "written": f"{now:%H:%M} UTC on {now.day} {now:%b %Y}",
        "reading": reading,
        "skipped": pd.DataFrame(reading.skipped.examples()).rename(columns=str.capitalize),
    }


def _assets(*names: str) -> Markup:
    folder = files("banditscope") / "assets"
    return Markup("".join((folder / name).read_text("utf-8") for name in names))


def _group(
    analysis: Analysis,
    status: GroupStatus,
    focus: Focus,
    pending: Future[WhatIf | None],
    is_asked_for: bool,
    groups: int,
    *,
    drawn: bool,
) -> Markup:
    """`is_asked_for` is of its what-if study, and `groups` is how many the report has."""
    bandit, tolerance = analysis.bandits[status.place], analysis.tolerance_of(status.group)
    verdict = bandit.verdict(tolerance)
    findings = [
        (each, evidence_figure(each, bandit.history) if drawn and each.evidence else None)
        for each in bandit.findings[:MAX_FINDINGS]
    ]
    # A fault of the whole log stands once, above the table of all groups.
    unfolded = [each for each in bandit.faults if groups == 1 or each in status.faults]
    course = course_section(bandit, focus.arms) if drawn else None
    fisher = list(fisher_sections(bandit, focus.arms)) if drawn else []
    what_if = pending.result()
    is_state_file = bandit.log.logs_beliefs
    return _render(
        "group.html",
        bandit=bandit,
        place=status.place,
        is_alone=groups == 1,
        alone=as_flag(Option("only_group", bandit.group)),
        focus=focus,
        verdict=verdict,
        tone=tables.tone_of(verdict, bandit),
        picture=Markup(lifts(bandit).html(styled=False)),
        other_metrics=Markup(lifts(bandit, others=True).html(styled=False)),
        faults=[pair for pair in findings if pair[0] in unfolded],
        notes=[pair for pair in findings if pair[0] not in unfolded],
        serving=bandit.next_split_sentence(tolerance),
        leaderboard=tables.leaderboard_table(bandit, MAX_ROWS, tolerance),
        remarks=tables.table_remarks(bandit),
        by_metric=tables.leaderboard_table(bandit, MAX_ROWS, others=True),
        segments=segment_table(bandit),
        course=course,
        fisher=fisher,
        what_if=what_if,
        what_if_parts=list(charted_parts(what_if, drawn)) if what_if else [],
        is_state_file=is_state_file,
        opens_what_if=is_state_file or is_asked_for,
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
    return Markup(html_table(table.head(MAX_ROWS).map(_as_text), table.attrs.get("help", {}), kind))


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
_TEMPLATES.filters["has_options"] = lambda text: any(
    isinstance(part, Option) for part in getattr(text, "parts", ())
)
_TEMPLATES.globals.update(
    tables=tables,
    interval_image=interval_image,
    MAX_ROWS=MAX_ROWS,
    ROWS_UNFOLDED=ROWS_UNFOLDED,
    MAX_FINDINGS=MAX_FINDINGS,
)
