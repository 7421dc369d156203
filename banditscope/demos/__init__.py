"""The built-in logs: two healthy ones, one for each fault, and a few lessons. Links name them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from banditcore.checks import Serving

if TYPE_CHECKING:
    from banditcore.history import History


@dataclass(frozen=True)
class Demo:
    """`name` is also its function in `logs`. `serving` is declared on the visitor's behalf."""

    name: str
    seed: int
    title: str
    sentence: str
    serving: Serving | None = None

    def history(self) -> "History":
        from banditscope.demos import logs  # loads numba, which listing the demos must not

        history: History = getattr(logs, self.name)(self.seed)
        return history


_DEMOS = (
    Demo(
        "winner",
        1,
        "A test with a winner",
        "Two new checkouts against the control. One wins on conversions, does no harm to revenue, "
        "and no check finds anything. The verdict is to ship it.",
    ),
    Demo(
        "healthy",
        9,
        "A healthy bandit",
        "Six checkout offers under Thompson sampling. Weak offers drop out early, traffic gathers "
        "on the best, and no check finds anything.",
        Serving(),
    ),
    Demo(
        "drift",
        4,
        "The leader dies",
        "The spring sale ends, but its banner lives on its lifetime average. Look for its rate by "
        "period falling while its traffic holds.",
    ),
    Demo(
        "frozen",
        6,
        "A frozen posterior",
        "A model router caps each arm's evidence at 1,000. Look for paths that stop dead while "
        "the pulls go on.",
    ),
    Demo(
        "starved",
        2,
        "A starved arm",
        "A greedy picker drops headlines after one unlucky start. Look for wide posteriors that "
        "could be best and get no traffic.",
    ),
    Demo(
        "allocation",
        7,
        "Leaking traffic",
        "Thompson sampling is declared, but some traffic bypasses it. Look for a beaten arm that "
        "is still served, then declare a floor of 3% and the warning goes.",
        Serving(),
    ),
    Demo(
        "integrity",
        12,
        "A restart wipes the state",
        "Halfway through, a deployment loses the bandit's state. Look for every path jumping "
        "back to the prior and starting again.",
    ),
    Demo(
        "outage",
        3,
        "A reward outage",
        "Rewards go unrecorded for a week. Look for every rate dipping together, and for the "
        "best plan staying starved after the fix.",
    ),
    Demo(
        "inverted",
        1,
        "An inverted reward",
        "The bandit that times a notification reads its reward as a cost. Look for traffic "
        "gathering on the worst arm.",
    ),
    Demo(
        "propensities",
        1,
        "Too much exploring",
        "An ε-greedy bandit spends half its traffic exploring, and logs its propensities. Open "
        "What if to see what other policies would have earned.",
    ),
    Demo(
        "reversal",
        1,
        "Averages that mislead",
        "A new checkout is rolled out just as a sale begins, so its plain average wins. Compared "
        "on the same days, it loses. Look at the rates by period.",
    ),
    Demo(
        "discount",
        1,
        "Sells more, earns less",
        "Two discounts against full price, judged on revenue. Look for how much of the difference "
        "is buyers, and how much is the size of their orders.",
    ),
    Demo(
        "guardrail",
        1,
        "A winner that does harm",
        "A countdown timer wins the most orders, but triples refunds. Look for the trade in the "
        "verdict, and for the best arm that does no harm.",
    ),
    Demo(
        "latency",
        1,
        "A router judged on latency",
        "Four models, where lower is better and the reward is in milliseconds. Open Paths for the "
        "Gaussian beliefs about each mean.",
    ),
)
DEMOS = {demo.name: demo for demo in _DEMOS}
