"""Plans that each teach one thing."""

from typing import NamedTuple


class PlanPreset(NamedTuple):
    title: str
    sentence: str  # what to notice
    settings: dict[str, float]  # on top of `OPENING`. With none, a link would reopen the last plan


# The page starts with the floor that a careful team would set.
OPENING = {"floor": 0.05}

PLAN_PRESETS = {
    "bandit-or-ab": PlanPreset(
        "Bandit or A/B test?",
        "An even split decides sooner. Thompson sampling takes longer, and gives up less.",
        {"daily": 20_000, "days": 60},
    ),
    "small-site": PlanPreset(
        "Too little traffic",
        "No design finds a 10% lift in a month at 3,000 visitors a day. See what would do.",
        {"daily": 3000, "days": 28},
    ),
    "revenue": PlanPreset(
        "Revenue, paid late",
        "Five offers, judged on revenue that arrives three days late and rises at weekends.",
        {"baseline": 2, "sd": 12, "arms": 5, "daily": 50_000, "delay": 3, "weekend": 0.2},
    ),
}
