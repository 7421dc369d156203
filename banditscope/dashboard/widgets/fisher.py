"""What the three Fisher views share: the marked paths, the arms to draw, and their tables."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import pandas as pd
import streamlit as st

from banditcore.families.beliefs import Beliefs
from banditcore.geometry.paths import Paths, SpeedRuler, measure_paths
from banditcore.learning.marks import flagged_first, marked_paths
from banditcore.learning.sentences import unfair_comparison
from banditcore.learning.states import Learning
from banditcore.text.numbers import plural
from banditscope.dashboard.runtime.analyses import measured
from banditscope.dashboard.state.log_view import LogView
from banditscope.dashboard.widgets import controls, display
from banditscope.dashboard.widgets.source import arms_to_draw
from banditscope.escaping import spreadsheet_csv

MAX_ROWS = 200
_MEAN, _MOMENT = "mean", "moment"  # formats that depend on the log

# Heading, format and help. "{mean}" is the family's word for it.
_COLUMNS = {
    "arm": ("Arm", None, None),
    "other_arm": ("Other arm", None, None),
    "state": ("State", None, None),
    "since": ("Since", _MOMENT, None),
    "last_move": ("Last move", _MOMENT, "The last update that moved the belief."),
    "relative_speed": (
        "Recent speed",
        "%.2f×",
        "Over the last fifth of the traffic, against a steady arm's with the same pulls.",
    ),
    "pulls_to_halve": (
        "Pulls to halve",
        "localized",
        "More pulls needed to halve the uncertainty. Blank if the belief is frozen or forgets.",
    ),
    "days_to_halve": ("Days to halve", "%,.1f", "At the arm's recent traffic. Blank with none."),
    "path_length": ("Path length", "%.2f", "The sum of the arm's speeds."),
    "updates": ("Updates", "localized", None),
    "mean_speed": ("Mean speed", "%.3g", "Path length over updates."),
    "rate": ("{Mean}", _MEAN, "The belief's mean."),
    "other_rate": ("Other {mean}", _MEAN, None),
    "low": ("95% from", _MEAN, None),
    "high": ("95% to", _MEAN, None),
    "distance_from_start": ("From start", "%.2f", "The distance from the window's start."),
    "information_gained": ("Information (nats)", "%.2f", "KL divergence from the prior."),
    "step": ("Step", "localized", None),
    "time": ("Time (UTC)", _MOMENT, None),
    "speed": ("Speed", "%.3g", "The distance that this update moved the belief."),
    "entropy_change": ("Entropy change", "%+.3g", "In nats."),
    "rises": ("Rises", "localized", None),
    "share": ("Share that rose", "percent", None),
    "steady_share": ("If steady", "percent", "Expected, had the arm's rate never changed."),
    "distance": ("Distance", "%.2f", None),
    "distance_before": ("At the start", "%.2f", "The distance as the window opened."),
    "from_rate": ("From {mean}", "%.2f", "What the evidence alone leaves of the distance."),
    "from_evidence": ("From evidence", "%.2f", "The distance, had both their pooled mean."),
    "standard_errors": ("Standard errors", "%.1f", "The gap between the two means."),
    "evidence_ratio": ("Evidence ratio", "%,.1f×", None),
    "fisher": ("Fisher", "%.2f", None),
    "euclidean": ("Euclidean", "%,.4g", None),
    "factor": ("Off by", "%,.1f×", "Against the median pair."),
}


def planes(family: Beliefs) -> dict[str, str]:
    terms = family.terms
    return {"shapes": " and ".join(terms.symbols), "rate": f"{terms.mean} and evidence"}


def speed_ruler() -> SpeedRuler:
    rulers = {"exact": "Exact", "first-order": "First order"}
    help = "The first-order formula is right for tiny updates, and far off for batches."
    return cast(SpeedRuler, controls.choice("speed", "Speed", rulers, shared=True, help=help))


def paths_of(view: LogView, ruler: SpeedRuler = "exact") -> Paths:
    def mark() -> Paths:
        if view.history is not view.source.group(view.group):
            return marked_paths(view.bandit, measure_paths(view.history, ruler))
        return marked_paths(view.bandit, measured(view.source, view.group, ruler))

    return view.cached(f"marked {ruler} paths", mark)


def learning_of(view: LogView, paths: Paths, since: float, until: float) -> Learning:
    """Ends the page if none of the arms is in the log by the window's end."""
    settings = since, until, view.chosen
    learning = view.cached(
        "learning", lambda: Learning(view.bandit, paths, *settings), paths.ruler, *settings
    )
    if not len(learning.window.arms):
        display.halt("The chosen arms join the log after this window. Move its end on.")
    return learning


def arms_of(view: LogView, paths: Paths, limit: int, named: Sequence[int] = ()) -> tuple[int, ...]:
    """The arms picked, or else the `named`, the flagged, and then the leaders and most served."""
    arms = arms_to_draw(view, limit)
    if view.chosen:
        return tuple(dict.fromkeys([*named, *arms]))
    return tuple(dict.fromkeys([*named, *flagged_first(paths, arms, len(arms))]))[: len(arms)]


def warn_of_unfair_comparison(view: LogView) -> None:
    if warning := unfair_comparison(view.bandit):
        display.notice("warning", warning)


def warn_of_unmeasured(number: int, noun: str) -> None:
    if number:
        display.notice(
            "warning",
            f"{plural(number, noun)} could not be measured: the shapes lie too far outside "
            "0.001 to a billion. Figures that depend on them are left blank.",
        )


def table(
    family: Beliefs,
    rows: pd.DataFrame,
    name: str,
    total: int | None = None,
    whole: Callable[[], pd.DataFrame] | None = None,
) -> None:
    """The first rows of a table, and all `total` as CSV. `whole` makes them, on a click."""
    total = len(rows) if total is None else total
    if total > MAX_ROWS:
        display.caption(f"The first {MAX_ROWS} of {total:,} rows. The CSV has them all.")
    shown = rows.head(MAX_ROWS).drop(columns="group", errors="ignore")
    shown = shown.dropna(axis="columns", how="all") if len(shown) else shown
    columns = {str(column): _column(family, shown[column]) for column in shown}
    st.dataframe(shown, hide_index=True, key=f"table-{name}", column_config=columns, placeholder="")
    display.download("CSV", f"{name}.csv", lambda: spreadsheet_csv(whole() if whole else rows))


def _column(family: Beliefs, values: pd.Series) -> Any:
    name, _, before = str(values.name).partition("_")
    if name in family.names:
        symbol = family.terms.symbols[family.names.index(name)]
        return st.column_config.NumberColumn(
            f"{symbol} {before}".strip(), format="localized" if family.is_rate else "%,.5g"
        )
    heading, written, help = _COLUMNS[str(values.name)]
    heading = heading.format(Mean=family.terms.mean, mean=family.terms.mean.lower())
    if values.dtype.kind == "M":
        daily = values.dropna().dt.normalize().equals(values.dropna())
        written = "D MMM YYYY" if daily else "D MMM YYYY HH:mm"
        return st.column_config.DatetimeColumn(heading, format=written, help=help)
    if written == _MOMENT:
        heading, written = f"{heading} (step)", "localized"
    elif written == _MEAN:
        written = "percent" if family.is_rate else "%,.4g"
    return st.column_config.NumberColumn(heading, format=written, help=help) if written else heading
