"""A plan's figures as people read them, for page and terminal alike."""

import pandas as pd

from banditcore.planning.results import Plan
from banditcore.text.numbers import plural, significant

COLUMN_HELP = {
    "Days, typically": "Half of the runs have decided by then.",
    "Days, 8 runs in 10": "80% of the runs have decided by then.",
    "Undecided": "The chance that the days run out first.",
    "Misses the best arm": "It ships another challenger, or keeps the control.",
    "Shown win": "The chance of stopping with a statistically significant win.",
}


def designs_table(plan: Plan) -> pd.DataFrame:
    def days(number: int | None) -> str:
        return f"over {plan.setup.days}" if number is None else str(number)

    def share(runs: float) -> str:
        """Never rounded to none or all."""
        return "<1%" if 0 < runs < 0.01 else ">99%" if 0.99 < runs < 1 else f"{runs:.0%}"

    def rounded(value: float, digits: int) -> str:
        return significant(float(f"{value:.{digits}g}"), min(digits, 2))

    return pd.DataFrame(
        {
            "Design": f"{each.label} ★" if each is plan.recommended else each.label,
            "Days, typically": days(each.median_days),
            "Days, 8 runs in 10": days(each.p80_days),
            "Undecided": share(each.undecided),
            "Misses the best arm": share(each.wrong_ship),
            "Shown win": share(each.shown_win),
            plan.setup.cost_title: f"{rounded(each.lost, 3)} ± {rounded(each.lost_se, 1)}",
        }
        for each in plan.designs
    )


def basis(plan: Plan) -> str:
    """What the figures rest on."""
    setup = plan.setup
    means = sorted(set(setup.rates), reverse=setup.sign < 0)
    shown = [f"{mean:,.6g}" if setup.sd else f"{100 * mean:.6g}%" for mean in means]
    arms = " and ".join(shown) if len(shown) < 3 else f"{shown[0]} to {shown[-1]}"
    text = (
        f"{plural(setup.runs, 'run')} of each design, on {setup.arms} arms at {arms}. The cost is "
        f"against always serving the best arm for all {plural(setup.days, 'day')}, ± its standard "
        "error."
    )
    if plan.basis is not plan:
        text += f" The advice always rests on the same {plan.basis.setup.runs} runs of its own."
    return text
