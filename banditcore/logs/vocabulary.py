"""A log's own words: visitors and conversions where it has them, or else pulls and successes."""

from collections.abc import Mapping
from dataclasses import dataclass

from banditcore.evidence.gather import evidence_of, stay_on_one_arm
from banditcore.history import History
from banditcore.history.metrics import Metric
from banditcore.logs import names
from banditcore.text.names import shortened
from banditcore.text.numbers import plural

_PEOPLE = "visitor user customer player member recipient patient"
_PULLS = f"{_PEOPLE} session visit impression view request trial play exposure send attempt game"
_ARMS = "variant variation treatment model headline offer ad creative prompt item action version"
# Each outcome that can be counted, and the other names that its column goes by.
_OUTCOMES = {
    "conversion": "converted convert cvr",
    "sign-up": "signup signedup",
    "click": "clicked ctr linkclick",
    "purchase": "purchased bought",
    "order": "ordered",
    "transaction": "",
    "install": "installed",
    "open": "opened",
    "subscription": "subscribed",
    "booking": "booked",
    "like": "liked",
    "win": "won",
    "error": "",
    "bounce": "bounced",
    "refund": "refunded",
    "unsubscribe": "unsubscribed",
    "complaint": "",
    "timeout": "",
}
_OUTCOME_OF = {name: noun for noun, rest in _OUTCOMES.items() for name in (noun, *rest.split())}
_BANDIT_NAMES = (
    "",
    "reward",
    "success",
    "successe",
    "periodsuccesse",
    "payoff",
    "qvalue",
    "value",
    "anyrow",
)
_MASS_NOUNS = ("reward", "revenue", "profit", "spend", "cost", "gmv", "regret")
# What one row is, in a log that only names its outcome.
_PULL_BEHIND = {"click": "impression", "open": "send", "error": "request", "timeout": "request"}
_PULL_BEHIND |= dict.fromkeys(("conversion", "sign-up", "purchase", "order", "revenue"), "visitor")
_PULL_BEHIND |= {"latency": "request", "responsetime": "request"}


@dataclass(frozen=True)
class Vocabulary:
    """Singular nouns. `pull` is what the log counts, and `trial` what a mean is taken over: a
    visitor, say, who makes several visits."""

    pull: str = "pull"
    trial: str = "pull"
    arm: str = "arm"
    group: str = "group"

    @property
    def pulls(self) -> str:
        return f"{self.pull}s"

    @property
    def arms(self) -> str:
        return f"{self.arm}s"

    @property
    def groups(self) -> str:
        return f"{self.group}s"

    def counted(self, pulls: float) -> str:
        """12,345 visitors."""
        return plural(pulls, self.pull)

    def outcomes(self, metric: Metric) -> str:
        """Conversions, or revenue: what the metric adds up."""
        return nouns[1] if (nouns := outcome_nouns(metric)) else _column(metric)

    def count_of(self, metric: Metric, successes: float) -> str:
        """12 conversions."""
        return plural(successes, *reward_nouns(metric))

    def metric(self, metric: Metric) -> str:
        """Conversions per visitor, revenue per visitor, or latency_ms."""
        if is_added_up(metric):
            return f"{self.outcomes(metric)} per {self.trial}"
        is_whole = metric.is_amount or "rate" in names.words(metric.name)
        return _column(metric) if is_whole else f"{_column(metric)} rate"


def vocabulary(history: History, group: int = 0) -> Vocabulary:
    """`group` is a place among the log's. Groups differ only in whether a visitor counts once."""
    roles, metric = history.reading.roles, history.metric
    trial = pull = _named(roles, "pulls", _PULLS) or "pull"
    if history.had_single_pulls and "unit" not in roles:
        stem = _stem(metric.name)
        trial = pull = _PULL_BEHIND.get(_OUTCOME_OF.get(stem, stem), pull)
    elif history.had_single_pulls:
        trial = pull = _named(roles, "unit", _PEOPLE) or "visitor"
        visitors, kept = evidence_of(history).visitors, history.reading.reduced
        if visitors or (kept and kept.has_returns):
            pull = "request" if _PULL_BEHIND.get(_stem(metric.name)) == "request" else "visit"
            trial = (
                trial if stay_on_one_arm(history, group) and metric.visitor_rule != "mean" else pull
            )
    if history.reading.stated.get("among_buyers"):
        pull = "order" if pull == "visit" else "buyer"
    is_test = pull != "pull" and not history.logs_beliefs
    named = _named(roles, "group", "experiment test bandit segment context")
    usual = "experiment" if is_test and "group" not in roles else "group"
    return Vocabulary(pull, trial, _named(roles, "arm", _ARMS) or "arm", named or usual)


def outcome_nouns(metric: Metric) -> tuple[str, str] | None:
    """Singular and plural, where the metric's name is of something that is counted."""
    stem = _stem(metric.name)
    if noun := _OUTCOME_OF.get(stem):
        return noun, f"{noun}s"
    return _plain_nouns(metric) if stem in _BANDIT_NAMES and not metric.is_amount else None


def reward_nouns(metric: Metric) -> tuple[str, str]:
    """What a reward of 1 is called, whatever the metric's name."""
    return outcome_nouns(metric) or _plain_nouns(metric)


def _plain_nouns(metric: Metric) -> tuple[str, str]:
    """No success, where fewer are better."""
    return ("success", "successes") if metric.sign > 0 else ("event", "events")


def is_added_up(metric: Metric) -> bool:
    """Whether there is more or less of it, as of clicks or revenue. Latency is higher or lower."""
    if outcome_nouns(metric):
        return True
    is_mean = not {"mean", "avg", "average", "per"}.isdisjoint(names.words(metric.name))
    # An order value is 0 for most visitors, unless it is judged per order.
    orders = ("ordervalue",) if metric.combine != "mean" else ()
    return metric.is_amount and not is_mean and _stem(metric.name) in (*_MASS_NOUNS, *orders)


def _column(metric: Metric) -> str:
    """In quotation marks, unless the name reads as a noun."""
    name = shortened(metric.name) if _stem(metric.name) else "reward"  # a bare `mean`
    is_known = names.is_amount(name) or name == "reward"
    return name if is_known else f"“{name}”"


def _stem(column: str) -> str:
    """`is_converted` is converted, and `total_clicks` is click."""
    stem = names.subject(column)
    if names.words(column)[:1] in (("is",), ("has",), ("did",)):
        stem = stem.removeprefix(names.words(column)[0])
    return stem.removesuffix("s") if not stem.endswith("ss") else stem


def _named(roles: Mapping[str, str], role: str, nouns: str) -> str | None:
    """The last of these nouns in the name of the role's column, as views are of `user_views`."""
    words = (word.removesuffix("s") for word in reversed(names.words(roles.get(role, ""))))
    return next((word for word in words if word in nouns.split()), None)
