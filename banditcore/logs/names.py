"""The column names that each role goes by. To teach the reader a name, add it here."""

import re
from collections.abc import Iterable
from functools import lru_cache

_AMOUNTS = "revenue profit sales gmv order_value earnings amount"
_COSTS = "cost spend latency response_time load_time duration_ms elapsed_ms loss regret"
_SETBACKS = "error bounce bounced churn churned unsubscribed refunded"

# Each string is one tier. A column of an earlier tier leaves no doubt. Columns of one tier are
# rivals, likeliest first, which raise a question where they give different numbers. Case, spaces,
# punctuation and a unit such as `_ms` do not count.
NAMES: dict[str, tuple[str, ...]] = {
    "arm": (
        "arm_id arm arm_name arm_key",
        "chosen_arm selected_arm chosen_action",
        "variant_id variation_id treatment_id rule_id variant variation treatment variant_name"
        " variant_key variation_key is_treatment is_treated treat feature_flag_response"
        " variation_name treatment_name test_group ab_group treatment_group experiment_group"
        " action_id item_id target_id action item choice option creative creative_id ad ad_id"
        " ad_name offer headline hed model model_id model_name prompt",
        "strategy version bucket condition name label key",
    ),
    "group": (
        "group bandit bandit_id",
        "experiment_id experiment_key test_id",
        "experiment experiment_name",
        "context",
    ),
    # Beside rewards these describe a visitor. Beside a state, each has a belief of its own.
    "state_group": ("segment cohort tenant learner request_type context_id context_hash",),
    # Only what is known before a pull, whatever the log is about.
    "segment": (
        "segment user_segment device device_type device_category device_family platform os"
        " operating_system country country_code region browser locale user_type",
    ),
    "unit": (
        "unit_id user_id visitor_id customer_id anonymous_id distinct_id user_pseudo_id",
        "cookie_id device_id participant participant_id subject_id patient_id",
    ),
    "time": (
        "timestamp datetime event_time event_timestamp ts",
        "updated_at last_updated last_updated_at updated",
        "period period_start date event_date day dt",
        "time created_at logged_at served_at hour week month time_since_start days_since_start",
    ),
    "step": ("step", "t round iteration iter timestep time_step tick epoch batch trial"),
    "alpha": ("alpha α", "posterior_alpha alpha_posterior post_alpha"),
    "beta": ("beta β", "posterior_beta beta_posterior post_beta"),
    "mu": ("mu μ", "posterior_mu posterior_mean post_mean"),
    "sigma": ("sigma σ", "posterior_sigma posterior_sd posterior_std post_sd post_std"),
    "reward": (
        "reward",
        "click clicked is_click converted is_converted conversion outcome success is_success win"
        " won purchased purchase signup signed_up rewards clicks conversions successes purchases"
        " signups payoff revenue profit sales gmv order_value earnings",
        "result feedback",
        f"amount {_COSTS} {_SETBACKS}",
    ),
    "pulls": (
        "period_pulls pulls times_selected times_chosen times_pulled",
        "impressions trials plays exposures visitors views users sessions visits samples sent sends"
        " attempts observations impr delivered recipients requests games",
        "count counts n total",
    ),
    "successes": (
        "period_successes successes",
        "rewards wins",
        "clicks conversions success converted clicked purchases orders signups link_clicks opens"
        " transactions key_events",
        "errors bounces unsubscribes refunds with_outcome",
    ),
    "failures": ("failures losses", "failure fails misses"),
    "rate": (
        "mean_reward average_reward avg_reward success_rate win_rate",
        "conversion_rate ctr cvr arpu aov revenue_per_visitor revenue_per_user",
        "rate mean average avg values q_value",
    ),
    "variance": ("variance var sigma2",),
    "sd": ("sd std stdev stddev standard_deviation",),
    "squares": ("period_squares sum_squares sum_of_squares sum_sq",),
    "propensity": (
        "propensity propensity_score pscore",
        "action_prob action_probability selection_probability",
        "probability prob",
    ),
    "prior_alpha": ("prior_alpha alpha_prior alpha0",),
    "prior_beta": ("prior_beta beta_prior beta0",),
    "missing": ("missing_rewards",),
    "kind": ("event_type event event_name", "type kind action"),
    "event_id": ("event_id", "decision_id impression_id pull_id"),
}
TITLE_COLUMN = "table heading"  # made for tables that stand below each other
OUTCOMES = ("successes", "failures", "rate")
SPREADS = ("squares", "variance", "sd")
MEASURES = ("alpha", "beta", "mu", "sigma", "reward", "pulls", *OUTCOMES)

# In a stream of several event types, the words that mark each.
DECISION_WORDS = "impression|view|decision|select|expos|serve|pull|assign|shown|choice|chosen"
SUCCESS_WORDS = "click|conver|purchase|signup"
OUTCOME_WORDS = "reward|outcome|feedback|observ|update|result"

_UNITS = {"usd", "eur", "gbp", "cents", "ms", "sec", "secs", "seconds", "pct", "percent"}
# Words that may stand around a name: `total_clicks` and `click_count` are `clicks`.
_RUNNING = {"cumulative", "cum", "cumul", "running", "lifetime"}
_SUMS = {"total", "sum", "n", "num", "number", "of", "count", "unique", "daily", *_RUNNING}
_MEANS = {"mean", "avg", "average", "rate"}
_SPREAD_WORDS = {
    "variance": {"variance", "var"},
    "sd": {"sd", "std", "stdev", "stddev"},
    "squares": {"squares", "squared", "sq", "sumsq"},
}
_STATISTICS = _SUMS.union(_MEANS, *_SPREAD_WORDS.values(), {"standard", "deviation", "dev"})
# Words that leave a name's direction as it is.
_NEUTRAL = re.compile(
    r"is|has|did|was|per|a|at|the|up|through|thru|link|direct|first|new|net|gross|order|days|within"
    r"|value|amount|flag|\w?\d+\w?"
)
_LOWER_IS_BETTER = re.compile(
    r"\b(costs?|spend|latenc(y|ies)|loss(es)?|errors?|bounc\w+|regret|churn\w*|unsubscrib\w+"
    r"|refund\w*|declined|declines|fail\w*|crash\w*|timeouts?|complaints?|delay|cpa|cpc|r?mse|mae"
    r"|ttfb|wait\w*|duration|elapsed|(response|load|run|processing) ?time)\b"
)
_HIGHER_IS_BETTER = re.compile(
    r"\b(reward\w*|payoffs?|success\w*|wins?|won|click\w*|conv(er\w+)?|purchas\w+|sign ?ups?|signed"
    r"|opens?|opened|orders?|transactions?|installs?|installed|subscri\w+|retained|retention"
    r"|likes?|liked|revenue|profit|sales|gmv|earnings|ctr|cvr|arpu|aov|accuracy|correct|solved"
    r"|leads|bookings?|booked|activat(ed|ions?)|registrations?|replies|replied|downloads?"
    r"|add(ed)? to \w+|key events|q values?)\b|^(amount|values|feedback)$"
)
# These turn a good word round, as in `time_to_purchase` and `cancelled_orders`.
_REVERSALS = re.compile(
    r"\b(not|non|no|without|(?<!add )(?<!added )to|until|before|cancel\w*|return\w*|lost|miss\w+"
    r"|per (click|conver|order|install)\w*|abandon\w*|fraud\w*|invalid|rage|dead|late|tickets?"
    r"|bugs?|stop|opt(ed)? ?outs?|negative)\b"
)
_HARMS = re.compile(
    r"\b(died|deaths?|dead|mortality|relapse\w*|defects?|spam|adverse|drop\w*|infections?|pain"
    r"|complications?|readmi\w+)\b"
)
_TIME_UNITS = re.compile(r"[\W_](s|ms|us|secs?|(milli)?seconds|mins?|minutes|hrs|hours)\W*$")
_MONEY_UNITS = re.compile(r"[$€£¥]|[\W_](usd|eur|gbp|cents|dollars)\W*$")
# Rows that an analyst may leave out, by the name of a flag or by the value of a status.
_OUTSIDERS = r"\w*bots?|crawlers?|spiders?|qa|internal|employees?|staff|debug|dummy|synthetic"
_SET_APART = (
    rf"{_OUTSIDERS}|exclu[ds]\w+"
    r"|invalid|ineligible|fraud\w*|dup(e|licated?)?|deleted|void(ed)?|cancell?ed|outliers?"
    r"|withdr[ae]wn?|drop(ped)? ?out|preview|practice|warm ?up|burn ?in|pilot|forced|overrid\w+"
    r"|suspicious|dry ?run|shadow|sandbox|testers?|storniert"
)
_FLAGS = re.compile(
    rf"\b({_SET_APART}|include[ds]?|valid|eligible|consent\w*|(attention|attn|manipulation) check"
    r"|finished|exposed|triggered|holdout|keep|ignored?|usable|qc|flagged|human|env|environment"
    r"|phase|per protocol|in (experiment|test|analysis|sample))\b"
    r"|^(is )?(test|spam|drop|skip|complete|flag)$|^(period|delivered|shown|impression)$"
    r"|\btest (user|account|order|traffic|mode|data|flag|row|event|record|device|send)s?$"
)
_STATUSES = re.compile(
    rf"\b({_SET_APART}|test(ing)?|staging|dev|spam|refunded|chargeback|pending|incomplete"
    r"|screened out|not (exposed|eligible)|(pre|post) ?(test|period|launch|experiment)|run in)\b"
    r"|^(pre|before|aa|a a)$|^baseline\b"
)
_WEIGHTS = re.compile(
    r"\b(weights?|wts?|wgt|freq|frequency|multiplicity|multiplier|repeats|occurrences|cnt"
    r"|sampl(e|ing) (rate|interval|prob\w*|factor|fraction))$|^(w|times|anzahl)$"
    r"|^(n|num|number of) (users|visitors|people|rows|cases|obs|subjects|patients|participants)$"
)
_STANDARD_ERROR = r"\b(se|sem|s e|stderr|(std|standard) err(or)?)\b"
_SHARE_WORDS = {"rate", "ratio", "share", "fraction", "proportion", "prob", "probability"}
# In the label of a row, these say that it sums up others, or averages them.
_SUM_WORDS = (
    r"(grand |sub-?)?totals?|sum|all|overall|combined|summe|gesamt\w*|totale|totaal|totalt|итого"
    r"|合計|合计|总计"
)
_MEAN_WORDS = "average|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio|平均"
# Python and Arrow both read these patterns.
SUM_LABEL = rf"(?i)^[ (*_-]*({_SUM_WORDS})[ )*_:.-]*$"
SUMMARY_LABEL = rf"(?i)^[ (*_-]*({_SUM_WORDS}|{_MEAN_WORDS})[ )*_:.-]*$"
SUMMARY_WORD = rf"(?i)(^|[ (*_-])({_SUM_WORDS}|{_MEAN_WORDS})($|[ )*_:.-])"
MEAN_WORD = rf"(?i)(^|[ (*_-])({_MEAN_WORDS})($|[ )*_:.-])"
# The heading or label of a figure that only compares the arms.
COMPARISON = re.compile(
    r"(?i)(%|abs\w*|rel\w*|stat\w*|\W)*((up)?lift|diff(erence)?|improvement|p.?value|significance"
    r"|winner)\W*(\(.*\)|pp|vs\b.*)?"
)
_CLOCK_WORDS = {"date", "day", "days", "time", "timestamp", "period", "week", "month", "hour"}
_ID_WORDS = {"id", "uuid", "index", "idx", "rank", "position", "year", "seed", "unnamed"}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`avgLatency (ms)` is avg, latency."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    spaced = re.sub(r"^(no|#)[\W_]*of\b|^no_of_", "number of ", spaced)
    spaced = re.sub(r"(?<![a-z])(to[\W_]date|so[\W_]far)$", "cumulative", spaced)
    return tuple(word for word in re.split(r"[\W_]+", spaced) if word and word not in _UNITS)


_RANKS = {
    role: {
        plain(name): (tier, place)
        for tier, names in enumerate(tiers)
        for place, name in enumerate(names.split())
    }
    for role, tiers in NAMES.items()
}


@lru_cache(maxsize=4096)
def subject(column: str) -> str:
    """What a column is a statistic of: `revenue` for `mean_revenue` and `revenue_sd`."""
    return "".join(word for word in words(column) if word not in _STATISTICS)


def is_listed(role: str, column: str) -> bool:
    """Whether the name itself is in the table, as against one made from it."""
    return "".join(words(column)) in _RANKS[role] or plain(column) in _RANKS[role]


@lru_cache(maxsize=4096)
def spread_in(column: str) -> str | None:
    """Which kind of spread the name speaks of, whatever its subject."""
    parts = set(words(column))
    return next((spread for spread, marks in _SPREAD_WORDS.items() if parts & marks), None)


def _rank_of_name(role: str, name: str) -> tuple[int, int] | None:
    ranks, stem, parts = _RANKS[role], subject(name), set(words(name))
    is_count = role in ("pulls", "successes", "failures")
    if is_count and is_percent(name):
        return None
    if is_listed(role, name):
        return ranks.get(plain(name)) or ranks["".join(words(name))]
    if spread := spread_in(name):
        is_of_outcome = stem in _RANKS["reward"] or stem in _RANKS["successes"] or not stem
        return (0, len(ranks)) if role == spread and is_of_outcome else None
    if role == "rate" and (parts & _MEANS or is_percent(name)):
        is_of_outcome = stem in _RANKS["reward"] or stem in _RANKS["successes"]
        return (1, len(ranks)) if is_of_outcome else None
    if is_count and parts & _SUMS and not parts & _MEANS:
        return next((ranks[stem + end] for end in ("s", "es", "") if stem + end in ranks), None)
    return None


@lru_cache(maxsize=2**16)
def _rank(role: str, column: str) -> tuple[int, int] | None:
    """Tier and place in it. `state.alpha` counts as `alpha`, after all whole names."""
    if rank := _rank_of_name(role, column):
        return rank
    if "." not in column or plain(column).startswith(("prior", "context")):
        return None
    rank = _rank_of_name(role, column.rpartition(".")[2])
    return rank and (len(NAMES[role]) + rank[0], rank[1])


def tiers(role: str, columns: Iterable[str]) -> list[list[str]]:
    """Every column that goes by a name of the role, tier by tier, likeliest first."""
    ranked = {column: rank for column in columns if (rank := _rank(role, column))}
    by_tier: dict[int, list[str]] = {}
    for column in sorted(ranked, key=ranked.__getitem__):
        by_tier.setdefault(ranked[column][0], []).append(column)
    return list(by_tier.values())


def candidates(role: str, columns: Iterable[str]) -> list[str]:
    """The columns of the best tier."""
    return next(iter(tiers(role, columns)), [])


def tier_of(role: str, column: str) -> int | None:
    rank = _rank(role, column)
    return rank and rank[0] % len(NAMES[role])


@lru_cache(maxsize=4096)
def is_known(column: str) -> bool:
    return any(_rank(role, column) for role in NAMES) or is_amount(column)


@lru_cache(maxsize=1024)
def sums_up_an_arm(columns: tuple[str, ...]) -> bool:
    """Whether these fields are enough for a state or a count."""
    has = {role for role in MEASURES if candidates(role, columns)}
    return (
        has >= {"alpha", "beta"}
        or has >= {"mu", "sigma"}
        or has >= {"successes", "failures"}
        or ("pulls" in has and bool(has & {"successes", "failures", "rate"}))
    )


@lru_cache(maxsize=1024)
def describes_an_arm(columns: tuple[str, ...]) -> bool:
    """Whether these fields are enough for a state, a count or an event."""
    # A cost alone is more often a detail of an entry than the entry.
    rewards = candidates("reward", columns)
    return any(not is_side_effect("reward", name) for name in rewards) or sums_up_an_arm(columns)


def is_side_effect(role: str, column: str) -> bool:
    """Whether the name is of the last tier of rewards or successes, such as `cost` or `errors`."""
    return tier_of(role, column) == len(NAMES[role]) - 1 and plain(column) != "amount"


def is_tally(column: str) -> bool:
    """Whether a name of successes can only be a count: `clicks`, but not `clicked`."""
    return plain(column) not in ("success", "converted", "clicked")


def is_click(column: str) -> bool:
    """Whether the name is of a step that may only lead to the outcome."""
    return any(word.startswith(("click", "open")) for word in words(column))


def is_test_name(column: str) -> bool:
    """Beside an arm, these name its experiment. Alone, they may be the arm."""
    return plain(column) in ("testname", "flagkey", "flagname", "featureflag", "featurekey")


def marks_rows(column: str) -> bool:
    """Whether the name is of a flag or a stage by which rows are often left out."""
    return bool(_FLAGS.search(_last_field(column)))


def marks_outsiders(column: str) -> bool:
    """Whether the flag is of who came, such as a bot, and so is no outcome and no test."""
    return any(re.fullmatch(_OUTSIDERS, word) for word in words(column))


def is_set_apart(value: str) -> bool:
    """Whether rows with this status, such as `cancelled` or `staging`, are often left out."""
    return bool(_STATUSES.search(" ".join(words(value[:200]))))


def is_status(column: str) -> bool:
    return words(column)[-1:] in (("status",), ("code",))


def is_size(column: str) -> bool:
    """Whether the name is of a trait of each request, by which nobody would judge an arm."""
    return bool(
        {"bytes", "size", "length", "tokens", "method", "path", "level"} & set(words(column))
    )


def is_weight(column: str) -> bool:
    return bool(_WEIGHTS.search(" ".join(words(column))))


def may_count_pulls(column: str) -> bool:
    """Whether the name is of those who took part, though it is not among the usual ones."""
    people = (
        "participants subjects patients people accounts customers members subscribers students"
        " enrolled assigned exposed randomized randomised contacted mailed treated audience"
    )
    return subject(column) in people.split()


def is_generic(column: str) -> bool:
    """Whether a name of rewards may be of something else, such as a request that succeeded."""
    return plain(column) in ("success", "issuccess", "result", "outcome", "feedback")


def is_surely_an_arm(column: str) -> bool:
    """An item, a model or a choice may also be something that a visitor has or picks."""
    return bool({"arm", "variant", "variation", "treatment", "group"} & set(words(column)))


def is_wait(column: str, beside: Iterable[str]) -> bool:
    """Whether it is a time that nobody wants more of. A bare duration is one beside requests."""
    text = " ".join(words(column))
    if re.fullmatch(r"((mean|avg|average|total|page) )*(latency|(response|load) ?time)", text):
        return True
    services = {"request", "endpoint", "backend", "server", "provider", "route", "query", "model"}
    is_served = any(services.intersection(words(name)) for name in beside)
    return plain(column) in ("durationms", "elapsedms") and is_served


def is_negated(column: str) -> bool:
    return bool({"not", "non", "no", "without"} & set(words(column)))


def is_position(column: str) -> bool:
    return bool({"position", "pos", "rank", "slot", "index", "idx", "no"} & set(words(column)))


def counts_things(column: str) -> bool:
    """Whether the name is a plural or a participle, as `installs` and `subscribed` are."""
    return plain(column).endswith(("s", "ed")) and not is_clock(column)


def is_amount(column: str) -> bool:
    """Whether the name is of money, time or the like, which is no rate even below 1."""
    return subject(column.rpartition(".")[2]) in _AMOUNT_NAMES


_AMOUNT_NAMES = {plain(name) for name in f"{_AMOUNTS} {_COSTS} arpu aov".split()}


def is_sum(column: str) -> bool:
    return bool(_SUMS.intersection(words(column)))


def is_reward_sum(column: str) -> bool:
    """Whether the name is of a sum that may hold fractions or points, and so is no count."""
    return "reward" in plain(column) or is_amount(column)


def is_running(column: str) -> bool:
    return bool(_RUNNING.intersection(words(column))) or plain(column).startswith("cum")


@lru_cache(maxsize=4096)
def is_percent(column: str) -> bool:
    return bool(
        re.search(r"(?<!\bn \()%|(?<![a-z])(pct|percent(age)?)(?![a-z])", column.casefold())
    )


def is_rate(column: str) -> bool:
    """Whether the name is of a share of pulls, which is never above 100%."""
    return bool({"rate", "ctr", "cvr"}.intersection(words(column))) and not is_amount(column)


def is_lower_better(column: str) -> bool:
    return bool(_LOWER_IS_BETTER.search(" ".join(words(column))))


def lists_metrics(column: str) -> bool:
    """Whether each of its values may name what a row measures."""
    marks = {"metric", "measure", "kpi", "outcome", "goal"}
    return column == TITLE_COLUMN or not marks.isdisjoint(words(column))


def _last_field(column: str) -> str:
    """The words of `clicks` in `stats.clicks`. A full stop before a space only shortens a word."""
    return " ".join(words(re.split(r"\.(?=\S)", column)[-1]))


def is_higher_better(column: str) -> bool:
    """Whether the name says so. Any other outcome may be one to avoid."""
    text = _last_field(column)
    is_reversed = is_lower_better(column) or _REVERSALS.search(text) or is_duration(column)
    return bool(_HIGHER_IS_BETTER.search(text)) and not is_reversed


def is_surely_a_gain(column: str) -> bool:
    """Any word that we do not know may turn a good one round, as in `STOP replies`."""
    rest = _HIGHER_IS_BETTER.sub("", _last_field(column))
    return is_higher_better(column) and all(
        word in _STATISTICS or _NEUTRAL.fullmatch(word) or is_known(word) or is_known(f"{word}s")
        for word in rest.split()
    )


def may_be_harm(column: str) -> bool:
    """Whether less is the likelier to be better. It shapes a question, and never answers one."""
    text = " ".join(words(column))
    is_delay = is_duration(column) and not _HIGHER_IS_BETTER.search(text)  # unlike `click_time`
    return is_delay or bool(_HARMS.search(text) or _REVERSALS.search(text))


def is_duration(column: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).casefold()
    return bool(_TIME_UNITS.search(spaced) or {"time", "latency", "duration"} & set(words(column)))


def has_unit(column: str) -> bool:
    """Whether the name is of money or of time, which no rate is."""
    return is_amount(column) or is_duration(column) or has_currency(column)


def is_money(column: str) -> bool:
    return subject(column.rpartition(".")[2]) in map(plain, _AMOUNTS.split())


def has_currency(column: str) -> bool:
    return bool(_MONEY_UNITS.search(column.casefold()))


def is_share(column: str) -> bool:
    """Whether the name says that a fraction in the column is a part of one success."""
    if is_percent(column) or _SHARE_WORDS.intersection(words(column)):
        return not is_amount(column)
    return not has_unit(column) and (
        is_higher_better(column) or _rank("reward", column) is not None
    )


def speaks_of_tests(column: str) -> bool:
    """As `promo_test_id` and `Study` do, and `test_group`, `is_test` and `Pre-test` do not."""
    parts = [word for word in words(column) if word not in ("id", "name", "key", "no", "number")]
    is_flag = parts[:1] in (["is"], ["in"], ["pre"], ["post"])
    return not is_flag and parts[-1:] in (["test"], ["abtest"], ["experiment"], ["exp"], ["study"])


def may_name_tests(column: str) -> bool:
    """Whether the name is of something that often has a test of its own."""
    things = ["campaign", "mailing", "dataset", "benchmark", "flag", "feature", "metric", "goal"]
    things += ["measure", "kpi", "variable", plain(TITLE_COLUMN)]
    return re.sub("(id|name|key)$", "", plain(column)) in things


def standard_error_of(column: str) -> str | None:
    """The subject of a standard error, which a bare `se` leaves empty. None for other names."""
    rest, found = re.subn(_STANDARD_ERROR, "", " ".join(words(column)))
    return subject(rest.replace(" the ", " ")) if found else None


def may_name_arms(column: str) -> bool:
    """Whether the name is of something that people choose between, as against find."""
    things = (
        "arm variant variation treatment option choice version banner subject title headline design"
        " page button layout copy message cta policy algorithm algo method model prompt image price"
        " offer ad creative template drug machine slot agent candidate endpoint provider rule"
    )
    return not set(things.split()).isdisjoint(word.removesuffix("s") for word in words(column))


def describes_arms(column: str) -> bool:
    """Whether the name is of something that arms of one test may have in common."""
    traits = (
        "category type kind class family provider vendor brand author status state colour color"
    )
    return bool({*traits.split(), "size", "tier", "tone", "style", "format"} & set(words(column)))


def is_clock(column: str) -> bool:
    is_named = _rank("time", column) or _rank("step", column)
    return bool(is_named or _CLOCK_WORDS.intersection(words(column)))


def is_id(column: str) -> bool:
    parts = words(column)
    return bool(_ID_WORDS.intersection(parts) or parts[-1:] == ("no",) or _rank("unit", column))
