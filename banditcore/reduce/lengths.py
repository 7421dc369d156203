"""Which groups' periods can be as long as was asked for. Arms are compared within periods, and
faults are seen between them, so a longer period must hide nothing that shorter ones show."""

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from banditcore.arrays import sum_by
from banditcore.reduce.period import Period

UNSTEADY = 5.0  # standard errors
FEW_PERIODS = 14  # over fewer, a change in the rewards cannot be told from noise
_OUTAGE = 0.6  # of the usual rate: a little over the half at which the checks see a collapse
_SPELLS, _AROUND = (1, 2, 4, 8, 16), 72  # periods: of an outage, and on each side to compare with
_SORTED = 0.5  # of the pulls or of the variance, that an order at random would show
_BLOCK = ["group", "block"]
_FITTING_ROUNDS = 5


def lengthened(cells: pd.DataFrame, period: Period, is_in_file_order: bool) -> pd.DataFrame:
    """For each `group` and `period` of the cells, the `longer` period that it goes into.

    `cells` also have an `arm`, `traffic`, `trials`, `sum` and `squares`.
    """
    number, groups = pd.factorize(cells["group"])
    cells = cells.assign(group=number, arm=pd.factorize(cells["arm"])[0], longer=cells["period"])
    is_open = np.ones(len(groups), bool)
    for grain in period.grains:
        block = grain.of(cells["period"].to_numpy())
        if (block == cells["longer"]).all():
            continue
        parts = cells.assign(block=block).drop(columns="period")
        parts = parts.groupby([*_BLOCK, "longer", "arm"], as_index=False).sum()
        is_short = parts.groupby("group")["block"].transform("nunique") < FEW_PERIODS
        is_open[_split_moves(parts)] = False
        is_open[_rewards_move(parts.assign(block=parts["block"] * ~is_short))] = False
        cells["longer"] = np.where(is_open[number], block, cells["longer"])
    if is_in_file_order:
        last = period.of(cells.groupby("group")["period"].transform("max").to_numpy())
        is_sorted = cells["group"].isin(_sorted_groups(cells))
        cells["longer"] = np.where(is_sorted, last, cells["longer"])
    found = cells[["group", "period", "longer"]].drop_duplicates()
    return found.assign(group=groups[found["group"]])


def _total(parts: pd.DataFrame, values: pd.Series, *keys: str) -> pd.Series:
    """Beside each row, the sum over the rows of its block that share these keys."""
    return values.groupby([parts[key] for key in (*_BLOCK, *keys)]).transform("sum")


def _beyond_chance(parts: pd.DataFrame, terms: pd.Series, has_absent_cells: bool) -> np.ndarray:
    """The groups with a block whose terms add up to too large a χ², of parts by arms."""
    blocks = parts.assign(term=terms).groupby(_BLOCK)
    rows, columns = blocks["longer"].nunique(), blocks["arm"].nunique()
    square = blocks["term"].sum() + has_absent_cells * rows * columns
    freedom = (rows - 1) * (columns - 1)
    spread = 2 / (9 * freedom.clip(lower=1))
    # Wilson and Hilferty's cube root is near normal.
    z = (np.cbrt(square / freedom.clip(lower=1)) - 1 + spread) / np.sqrt(spread)
    return np.asarray(z.index[(z > UNSTEADY) & (freedom > 0)].get_level_values("group"))


def _split_moves(parts: pd.DataFrame) -> np.ndarray:
    """By Zelterman's form of χ², which a lone pull of a rare arm does not upset."""
    parts = parts[parts["traffic"] > 0]
    pulls = parts["traffic"]
    expected = _total(parts, pulls, "longer") * _total(parts, pulls, "arm") / _total(parts, pulls)
    return _beyond_chance(parts, pulls * (pulls - 1) / expected - pulls, True)


def _rewards_move(parts: pd.DataFrame) -> np.ndarray:
    """One arm's against the others', or any in an outage."""
    parts = parts[parts["trials"] > 0]
    trials, sums = parts["trials"], parts["sum"]
    # Amounts as so many rewards of equal size. A part that lost money counts as one with none.
    counts = (
        (sums * _total(parts, sums.abs()) / _total(parts, parts["squares"])).fillna(0).clip(lower=0)
    )
    counted = parts.assign(count=counts)
    outages = [_with_an_outage(counted, series) for series in (["group"], ["group", "arm"])]
    margins = [parts.groupby([*_BLOCK, key]).ngroup().to_numpy() for key in ("arm", "longer")]
    expected = trials.to_numpy()
    for margin in margins * _FITTING_ROUNDS:
        wanted, fitted = sum_by(margin, counts.to_numpy()), sum_by(margin, expected)
        expected = expected * (wanted / np.maximum(fitted, 1e-300))[margin]
    gap = (counts - expected).abs()
    terms = gap**2 / (gap / 3 + expected + 1)  # small counts are skewed, as in Bernstein's bound
    return np.concatenate([*outages, _beyond_chance(parts, terms, False)])


def _with_an_outage(parts: pd.DataFrame, series: list[str]) -> np.ndarray:
    """The groups with a spell of periods in which some series earns far less than around it."""
    rows = parts.groupby([*series, "longer"], as_index=False)[["trials", "count"]].sum()
    number, start = rows.groupby(series).ngroup().to_numpy(), np.arange(len(rows))
    first, last = (np.searchsorted(number, number, side) for side in ("left", "right"))
    so_far = np.pad(rows[["trials", "count"]].to_numpy(float).cumsum(axis=0), ((1, 0), (0, 0)))
    is_out = np.zeros(len(rows), bool)
    for length in _SPELLS:
        stop = np.minimum(start + length, last)
        trials, seen = (so_far[stop] - so_far[start]).T
        wide = so_far[np.minimum(stop + _AROUND, last)] - so_far[np.maximum(start - _AROUND, first)]
        all_trials, all_seen = wide.T
        usual, rest = all_seen * trials / all_trials, all_seen - seen
        # The likelihood ratio, since a χ² needs twice as many rewards to miss them all.
        deviance = 2 * (rel_entr(seen, usual) + rel_entr(rest, (all_seen - usual).clip(0)))
        is_low = seen * (all_trials - trials) < _OUTAGE * rest * trials
        is_out |= is_low & (deviance > UNSTEADY**2)
    return rows["group"][is_out].to_numpy()


def _sorted_groups(cells: pd.DataFrame) -> pd.Index:
    """Those whose rows are sorted by arm or by reward, so that their order is not time."""
    cells = cells[cells["trials"] > 0].groupby(["group", "period", "arm"], as_index=False).sum()
    groups = cells.groupby("group")
    is_shared = cells.groupby(["group", "period"])["arm"].transform("size") > 1
    shared = (cells["trials"] * is_shared).groupby(cells["group"]).sum() / groups["trials"].sum()
    by_arm = (shared < _SORTED) & (groups["arm"].nunique() > 1)
    spans = (
        cells.groupby(["group", "arm"])["period"].agg(["min", "max"]).sort_values(["min", "max"])
    )
    by_arm &= ~(spans["min"] < spans["max"].groupby("group").shift()).groupby("group").any()

    def variance(rows: pd.DataFrame) -> pd.Series:
        scatter = (rows["squares"] - rows["sum"] ** 2 / rows["trials"]).groupby(rows["group"]).sum()
        return scatter / (rows["trials"] - 1).groupby(rows["group"]).sum()

    within, overall = (
        variance(cells),
        variance(cells.groupby(["group", "arm"], as_index=False).sum()),
    )
    return pd.Index(shared.index[by_arm | (within < _SORTED * overall)])
