"""What the name of a further column says that it is. Directions come from `logs/names.py`."""

import re

from banditcore.history.metrics import Combine, Goal
from banditcore.logs import names

_EARLIER = re.compile(
    r"^(pre|prior|previous|prev|past|historic(al)?|baseline|last (\d+ ?)?(d|day|week|month|quarter"
    r"|year)s?) .|. (pre|prior|before|last (week|month|quarter|year))( (test|period|experiment))?$"
)
# These follow the pull, whatever their first word suggests.
_NOT_EARLIER = re.compile(
    r"\bpre (order|sale|regist|book|tax|discount|auth|approv|qualif|checkout|paid|pay|roll)"
    r"|\bpast due"
)
_POLICY = re.compile(
    r"\b([ul]cb\d?|posterior|theta|epsilon|explor\w+|exploit\w*|propensit\w+|pscore|probs?"
    r"|probabilit\w+|logits?|belief|regret|optimal|q values?|p best|(policy|bandit|model|sampled"
    r"|thompson|ts) (score|sample|value|draw|weight)s?|prior (mean|mu|sigma|sd|variance))\b"
    r"|\b(expected|estimated?|est|predicted|pred|sampled|true) (reward|value|ctr|cvr|rate|mean)\b"
)
_BELIEF_ROLES = ("alpha", "beta", "mu", "sigma", "prior_alpha", "prior_beta", "propensity")
# Beside an outcome's word, these make something else of it: `error_code`, `expected_revenue`.
_NOT_MEASURED = re.compile(
    r"\b(expected|estimated?|est|predicted|pred|forecast|target|budget|limit|threshold|max|min)\b"
    r"|\b(code|type|status|category|reason|tier|plan|channel|source|bucket|group|segment|version"
    r"|number|at|date|timestamp|ts|(?<!per )(day|hour|week|month)|(sort|display|show) order)$"
    r"|^order$"
)
_UNDIRECTED = re.compile(
    r"\b(outcome|result|ratings?|nps|csat|satisfaction|engagement|dwell|page ?views|scroll depth"
    r"|(pages|items) viewed|time (on|spent)|(watch|session|play|read(ing)?) (time|length))\b"
)
# Time that a visitor chooses to spend is no wait, and a free or saved cost is no cost.
_EITHER_WAY = re.compile(
    r"\b(free|saved|savings?|avoided|resolved|recovered|waitlist\w*)\b"
    r"|\b(session|visit|watch|view|play|listen|read|call|video|stay|trip)\w* (duration|elapsed)"
)
_GRADES = re.compile(r"\b(ratings?|score|accuracy|feedback|rewards?|payoffs?|correct)\b")
_PER_ORDER = re.compile(r"\baov\b|\b(order|basket|transaction) (value|size)\b")


def _text(column: str) -> str:
    return " ".join(names.words(column))


def is_earlier(column: str) -> bool:
    """Whether the name is of something from before the pull, as `pre_revenue` is."""
    text = _text(column.rpartition(".")[2] or column)
    return bool(_EARLIER.search(text)) and not _NOT_EARLIER.search(text)


def is_policys_own(column: str) -> bool:
    is_belief = any(names.tiers(role, [column]) for role in _BELIEF_ROLES)
    return is_belief or bool(_POLICY.search(_text(column)))


def is_outcome(column: str) -> bool:
    text = _text(column)
    if _NOT_MEASURED.search(text) or names.is_id(column) or text.startswith("context "):
        return False
    is_directed = names.is_higher_better(column) or names.is_lower_better(column)
    return is_directed or bool(_UNDIRECTED.search(text))


def goal_in(column: str, is_buyers: bool = False) -> Goal | None:
    """`spend` is an advertiser's cost or a shop's income. `is_buyers`: few visitors have any."""
    words = set(names.words(column))
    if "spend" in words and words.isdisjoint({"ad", "ads", "media", "marketing", "campaign"}):
        return "maximize" if is_buyers else None
    if names.is_negated(column) or _EITHER_WAY.search(_text(column)):
        return None
    if names.is_lower_better(column):
        return "minimize"
    return "maximize" if names.is_higher_better(column) else None


def is_time(column: str) -> bool:
    return names.is_duration(column) or bool({"delay", "wait", "ttfb"} & set(names.words(column)))


def combine_in(column: str) -> Combine | None:
    """Times average over a visitor's rows, and money adds up."""
    if is_time(column):
        return "mean"
    is_money = names.has_unit(column) or any(map(names.is_amount, names.words(column)))
    return "sum" if is_money and not is_mean(column) else None


def may_be_nothing(column: str) -> bool:
    """Whether an empty cell can stand for 0, as for revenue. A missing time or grade cannot."""
    is_graded = _GRADES.search(_text(column)) or _UNDIRECTED.search(_text(column))
    return not (is_time(column) or is_graded)


def is_mean(column: str) -> bool:
    words = set(names.words(column))
    marks = {"mean", "avg", "average", "rate", "per", "ratio", "share", "cpc", "cpa"}
    return bool(words & marks or names.tiers("rate", [column])) or names.is_percent(column)


def denominator_of(column: str, counts: list[str]) -> str | None:
    """`latency_count` for `mean_latency`, and `orders` for `revenue_per_order` or `aov`."""
    text = _text(column)
    things = text.split(" per ")[1:] + ["order", "transaction", "purchase"] * bool(
        is_mean(column) and _PER_ORDER.search(text)
    )
    for name in counts:
        is_counter = {"n", "count", "num", "number"} & set(names.words(name))
        is_own = is_counter and names.subject(name) == names.subject(column)
        if name != column and (is_own or names.subject(name).removesuffix("s") in things):
            return name
    return None
