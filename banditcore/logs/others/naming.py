"""What the name of a further column says that it is. Directions come from `logs/names.py`."""

import re

from banditcore.history.metrics import Combine, Goal
from banditcore.logs import names

_LAST = r"last (\d+ ?)?(d|day|week|month|quarter|year)s?"
# In the names of derived columns: `latency_ms=empty`, `days to delivered_at`.
EMPTY, DAYS_TO, DAYS_SINCE = "empty", "days to ", "days since "
REPEATS, DOMAIN = "repeat ", "domain of "

_EARLIER = re.compile(
    rf"^(historic(al)?|baseline|{_LAST}|(pre|prior|prev|previous) (test|period|exp|experiment)) ."
    r"|. (pre|prior|before|last (week|month|quarter|year))( (test|period|experiment))?$"
)
# These may mean an earlier time, or only an earlier step, as in `pre_shipping_total`.
_PERHAPS_EARLIER = re.compile(rf"^(pre|prior|previous|prev|past) (?P<rest>.+)|. {_LAST}$")
_HOW_MEASURED = re.compile(
    r"\b(\d+[dwm]?|(day|week|month|quarter|year)s?|count)\b|\b(n|num|total|avg|mean) "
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
_EARLIER_ROLES = ("reward", "successes", "pulls", "rate")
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
    r"\b(free|saved|savings?|avoided|prevented|reduc\w+|resolved|recovered|blocked|waitlist\w*"
    r"|(weight|profit|win) (and )?loss)\b"
    r"|^(?!.*\b(load|request|response|query|render|api|page|job|build|run)\b)"
    r"(?!(mean|avg|average|median|total|p\d+) ).+ (duration|elapsed)"
)
# These make a second signal of what follows: `days_to_churn`, `revenue_after_refunds`.
_RELATIONS = {"to", "until", "till", "before", "after", "since", "between", "net", "minus", "excl"}
_WAITS = re.compile(r"latenc(y|ies)|delay|ttfb|wait\w*|duration|elapsed|time")
# Words that say how an outcome is counted or where, and leave its direction as it is.
_PLAIN = re.compile(
    r"is|has|had|did|was|any|n|num|number|of|count|total|sum|unique|daily|mean|avg|average|median"
    r"|rate|ratio|share|amount|amt|value|flag|events?|users?|visitors?|sessions?|customers?|cum"
    r"|cumulative|running|gross|net|new|repeat|first|paid|completed?|placed|made|occurred|requested"
    r"|requests?|up|ups|key|q|in|within|days?|weeks?|months?|email|link|ad|app|page|cta|button"
    r"|pre|trial|through|checkout|payments?|metrics?|outcome|[a-z]|[a-z]?\d+[a-z]{0,2}"
)
# A step on the way to a sale.
_STEP = re.compile(
    r"\b(add(ed|s)? to (cart|basket|bag)s?|(cart|basket) adds?|(reached|began|begin|started)"
    r" (cart|checkout|payment|trial)|(checkout|trial) (start(ed|s)?|reached))\b"
)
_ASSIGNMENT = re.compile(
    r"\b(hash|rand|random)\b|^((ab|assignment|traffic|user|experiment|test|split) )?bucket\b"
)
_OF_THE_TEST = re.compile(
    r"\b(lift|uplift|p ?value|significan\w+|confidence|ci|z|se|stderr|chance|allocation|traffic"
    r"|split|weight|discount|winner|place)\b|^(days|hours|weeks)( run\w*| live)?$|^share$"
)
_OF_AN_EVENT = re.compile(
    r"( (at|on|date|time|timestamp|ts|id|ref|code|message|msg|text|reason))+$"
)
_HOLDOUT = r"(global )?h[oe]ld ?(out|back)"
_GRADES = re.compile(r"\b(ratings?|score|accuracy|feedback|rewards?|payoffs?|correct)\b")
_PER_ORDER = re.compile(r"\baov\b|\b(order|basket|transaction) (value|size)\b")


def _text(column: str) -> str:
    return " ".join(names.words(column))


def is_earlier(column: str) -> bool:
    """Whether the name is surely of something from before the pull, as `pre_revenue` is."""
    text = _text(column.rpartition(".")[2] or column)
    if _NOT_EARLIER.search(text):
        return False
    found = _PERHAPS_EARLIER.search(text)
    measure = _HOW_MEASURED.sub("", (found and found["rest"]) or "").strip()
    is_one_measure = any(names.is_listed(role, measure) for role in _EARLIER_ROLES)
    return bool(_EARLIER.search(text)) or is_one_measure or measure in ("order", "score", "spend")


def may_be_earlier(column: str) -> bool:
    text = _text(column.rpartition(".")[2] or column)
    return bool(_PERHAPS_EARLIER.search(text)) and not _NOT_EARLIER.search(text)


def is_policys_own(column: str) -> bool:
    is_belief = any(names.tiers(role, [column]) for role in _BELIEF_ROLES)
    return is_belief or bool(_POLICY.search(_text(column)))


def is_outcome(column: str) -> bool:
    text = _text(column)
    if _NOT_MEASURED.search(text) or names.is_id(column) or text.startswith("context "):
        return False
    if may_be_earlier(column):  # as a spare column, it is asked about or suggested
        return False
    is_directed = names.is_higher_better(column) or names.is_lower_better(column)
    return is_directed or bool(_UNDIRECTED.search(text) or _STEP.search(text))


def is_assignment(column: str) -> bool:
    """Whether the name is of the random number by which arms are dealt out."""
    return bool(_ASSIGNMENT.search(_text(column)))


def is_holdout_flag(column: str) -> bool:
    return bool(re.fullmatch(rf"((is|in) )?{_HOLDOUT}( (flag|group|user))?", _text(column)))


def holdout_among(values: list[str]) -> str | None:
    """The value that marks a bandit's holdout. Beside `train`, it is a model's instead."""
    found = [each for each in values if re.fullmatch(_HOLDOUT, _text(each))]
    is_of_a_model = any(re.match("train|val|dev|eval|cv", _text(each)) for each in values)
    return found[0] if len(found) == 1 and not is_of_a_model else None


def describes_the_test(column: str) -> bool:
    """Whether a figure beside an arm's totals is a setting or a statistic, as `price` is."""
    last = "".join(names.words(column)[-1:])
    is_setting = names.may_name_arms(last) or names.describes_arms(last) or names.is_position(last)
    return bool(_OF_THE_TEST.search(_text(column))) or (is_setting and not is_outcome(column))


def goal_in(column: str, is_buyers: bool = False) -> Goal | None:
    """`spend` is an advertiser's cost or a shop's income. `is_buyers`: few visitors have any."""
    words = set(names.words(column))
    if "spend" in words and words.isdisjoint({"ad", "ads", "media", "marketing", "campaign"}):
        return "maximize" if is_buyers else None
    text, _, per = _text(column.rpartition(".")[2] or column).partition(" per ")
    text, harm_free = _STEP.sub("orders", text), re.fullmatch(r"(.+) free\b(.*)", text)
    if harm_free and goal_in("".join(harm_free.groups())) == "minimize":
        return "maximize"
    if names.is_negated(column) or _EITHER_WAY.search(text):
        return None
    if names.is_lower_better(text):
        return "minimize" if _is_one_harm(text, names.is_duration(column)) else None
    is_gain = names.is_higher_better(text if _STEP.search(_text(column)) else column)
    rest = (word for word in text.split() if not _PLAIN.fullmatch(word))
    is_one_gain = all(names.is_higher_better(word) or word == "sign" for word in rest)
    is_one_gain &= not names.is_higher_better(per)  # as in `clicks_per_purchase`
    is_one_gain |= names.is_money(text.rpartition(" ")[2]) and _RELATIONS.isdisjoint(text.split())
    return "maximize" if is_gain and is_one_gain else None


def _is_one_harm(text: str, is_duration: bool) -> bool:
    """`payment_errors` are errors. `errors_fixed` and `days_to_churn` are something else."""
    words = text.split()
    harms = [at for at, word in enumerate(words) if names.is_lower_better(word)]
    events = [at for at in harms if not _WAITS.fullmatch(words[at])]
    if not events:
        return not (_is_graded(text) or {"improvement", "gain", "budget"}.intersection(words))
    if is_duration or _RELATIONS.intersection(words[: events[-1]]):
        return False
    after = words[events[-1] + 1 :]
    is_plain = all(map(_PLAIN.fullmatch, after)) and {"day", "days"}.isdisjoint(after[:1])
    return is_plain or words[events[-1]].endswith("ed")  # as in `failed_logins`


def marks_a_harm(column: str) -> bool:
    """Whether a filled cell is bad news, as in `refund_id` and `error_message`."""
    return goal_in(_OF_AN_EVENT.sub("", _text(column))) == "minimize"


def may_be_a_gain_below_zero(column: str) -> bool:
    """Learners log a reward as a negative cost or loss."""
    return names.subject(column) in ("cost", "loss", "regret")


def is_time(column: str) -> bool:
    is_wait = bool({"delay", "wait", "ttfb"} & set(names.words(column)))
    return is_wait or names.is_duration(column) or column.startswith((DAYS_TO, DAYS_SINCE))


def combine_in(column: str) -> Combine | None:
    """Times average over a visitor's rows, and money adds up."""
    if is_time(column):
        return "mean"
    is_money = names.has_unit(column) or any(map(names.is_amount, names.words(column)))
    return "sum" if is_money and not is_mean(column) else None


def may_be_nothing(column: str) -> bool:
    """Whether an empty cell can stand for 0, as for revenue. A missing time or grade cannot."""
    return not (is_time(column) or _is_graded(_text(column)))


def _is_graded(text: str) -> bool:
    return bool(_GRADES.search(text) or _UNDIRECTED.search(text))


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
