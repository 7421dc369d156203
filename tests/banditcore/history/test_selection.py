from datetime import date

import numpy as np
import pandas as pd
import pytest

import banditcore as bc
from banditcore.evidence.gather import evidence_of
from banditcore.history.records import Decisions
from banditcore.history.selection import select_dates


@pytest.fixture
def daily():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        [(day, arm) for day in pd.date_range("2026-03-01", periods=20) for arm in "AB"],
        columns=["date", "arm"],
    )
    return frame.assign(pulls=random.integers(500, 900, 40), successes=random.integers(9, 60, 40))


def logged_as(shape, daily):
    so_far = daily.groupby("arm")[["pulls", "successes"]].cumsum()
    if shape == "states":
        beliefs = {"alpha": 1 + so_far.successes, "beta": 1 + so_far.pulls - so_far.successes}
        return bc.read_log(daily[["date", "arm"]].assign(**beliefs))
    totals = shape == "totals"
    return bc.read_log(daily.assign(**so_far) if totals else daily, cumulative=totals)


@pytest.mark.parametrize("shape", ["counts", "totals", "states"])
@pytest.mark.parametrize(
    ("options", "days"),
    [
        ({"since": "2026-03-05"}, range(5, 21)),
        ({"until": date(2026, 3, 7)}, range(1, 8)),
        ({"until": "2026-03-07T01:00+02:00"}, range(1, 7)),
        ({"until": "end-7d"}, range(1, 14)),
        ({"since": "End - 1 week", "until": "end-48h"}, range(14, 19)),
        ({"since": 3, "until": "9", "exclude": "2026-03-04..2026-03-06"}, [3, 7, 8, 9]),
        ({"exclude": ["2026-03-02", "2026-03-04.."]}, [1, 3]),
    ],
)
def test_the_chosen_days_alone_count(daily, shape, options, days):
    chosen = select_dates(logged_as(shape, daily), **options)
    expected = daily[daily.date.dt.day.isin(days)].groupby("arm")[["pulls", "successes"]].sum()
    assert chosen.pulls[chosen.last].tolist() == expected.pulls.tolist()
    assert chosen.successes[chosen.last].tolist() == expected.successes.tolist()
    assert chosen.is_whole == (list(options) == ["until"])
    assert f"{expected.pulls.sum():,} pulls of {daily.pulls.sum():,}" in chosen.reading.notes[-1]


def test_propensities_and_segments_follow_and_an_absent_arm_goes(events):
    arm = np.append([0, 0], np.tile([1, 2], 49))
    reward, step = np.arange(100) % 3 == 0, np.arange(1.0, 101)
    decisions = Decisions(arm, reward, step / 100, step)
    history = events(arm, reward, decisions=decisions, segment=arm % 2, segments="xy")
    chosen = select_dates(history, since=11, until=20)
    assert chosen.arms == ("B", "C")
    assert chosen.decisions.propensity.tolist() == (step[10:20] / 100).tolist()
    assert evidence_of(chosen).tables[0].traffic[0].sum(1).tolist() == [[0, 5], [5, 0]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"since": "01/02/2026"}, "such as 2026-03-01"),
        ({"until": "2026-13-01"}, "such as 2026-03-01"),
        ({"since": "2027-01-01"}, "runs from 2026-03-01 to 2026-03-20"),
        ({"exclude": "2026-03-09..2026-03-02"}, "earlier first"),
        ({"exclude": ".."}, "FROM..TO"),
    ],
)
def test_a_span_that_cannot_be_used_is_refused(daily, options, cause):
    with pytest.raises(bc.InputError, match=cause):
        select_dates(bc.read_log(daily), **options)


def test_leaving_out_days_without_rewards_leaves_out_their_warning(daily):
    log = bc.read_log(daily.assign(successes=daily.successes.mask(daily.date.dt.day > 16)))
    assert {each.kind for each in log.reading.anomalies} == {"missing-reward"}
    assert not select_dates(log, until="2026-03-16").reading.anomalies
