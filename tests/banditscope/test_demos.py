import subprocess
import sys

import numpy as np
import pytest

from banditcore.checks import Serving, run_checks
from banditscope.demos import DEMOS

# Links name demos, so each must stay as it is: its arms' pulls, its successes and its findings.
PINNED = {
    "winner": ([30084, 30029, 29887], 4718, []),
    "healthy": ([4742, 2270, 464, 321, 93, 110], 824, []),
    "drift": ([9892, 945, 706, 457], 1330, [("drift", "fallen-leader", "Spring sale")]),
    "frozen": ([3268, 1527, 166, 39], 3880, [("frozen", "frozen", "large-model")]),
    "starved": ([150, 30, 5790, 30], 1284, [("starved", "no-exploration", "How-to")]),
    "allocation": ([7918, 1116, 616, 350], 1487, [("allocation", "over-served", "Fallback")]),
    "integrity": ([479, 2338, 149, 34], 1039, [("integrity", "reset", "Social sign-in")]),
    "outage": (
        [2253, 5863, 599, 285],
        1250,
        [("starved", "after-dip", "Annual plan"), ("drift", "together", None)],
    ),
    "inverted": ([56, 177, 39, 3728], 785, [("starved", "inverted", "Morning")]),
    "propensities": ([11937, 2131, 2032, 1947, 1953], 2407, []),
    "reversal": ([251994, 252006], 22736, [("drift", "together", None)]),
    "discount": ([20093, 20046, 19861], 163359.83, []),
    "guardrail": ([20093, 20046, 19861], 3530, [("guardrails", "harm", "Countdown timer")]),
    "latency": ([4849, 454, 316, 381], 2944389, []),
}


@pytest.mark.parametrize("name", DEMOS)
def test_a_demo_stays_as_it_was_and_raises_its_own_finding(name):
    demo, (pulls, successes, findings) = DEMOS[name], PINNED[name]
    history = demo.history()
    assert history.pulls[history.last].tolist() == pulls
    assert history.successes[history.last].sum().round(2) == successes
    found = run_checks(history, demo.serving).findings
    assert [(each.check, each.kind, each.arm) for each in found] == findings
    assert all(each.reaches("warning") != (name == "reversal") for each in found[:1])
    assert all(each.time and each.evidence for each in found if each.check != "guardrails")
    assert all(
        (np.diff(history.time[history.rows(arm)]).astype(int) >= 0).all()
        for arm in range(len(pulls))
    )


def test_the_healthy_demo_takes_every_check():
    assert run_checks(DEMOS["healthy"].history(), DEMOS["healthy"].serving).not_checked == ()


def test_the_floor_that_the_leak_demo_suggests_clears_it():
    assert run_checks(DEMOS["allocation"].history(), Serving(floor=0.03)).findings == ()


def test_listing_the_demos_loads_neither_numba_nor_pandas():
    code = "import sys, banditscope.demos; sys.exit(bool({'numba', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
