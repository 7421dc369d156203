from pathlib import Path

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

import banditcore as bc
from banditcore.families.beta import shortcuts
from banditcore.families.beta.distance import solved_distances
from banditcore.families.beta.rulers import circles, straight_line_length
from benchmarks.reference_distance import shot_distance

REFERENCE = pd.read_csv(Path(__file__).parents[2] / "reference" / "fisher-distances.csv")


def beliefs(seed, count=6000):
    """Log-uniform from 1e-3 to 1e9, with a share of them on the edges of that range."""
    return 10 ** np.random.default_rng(seed).uniform(-4, 10, (2, count)).clip(-3, 9)


def neighbours(start, seed, largest):
    rng = np.random.default_rng(seed)
    size = largest * 10 ** rng.uniform(-1.5, 0, start.shape[1])
    across = rng.normal(size=start.shape) / np.sqrt(1 + start.min(axis=0))
    return start * np.exp(size * (rng.normal(size=size.shape) + across))


def solved(start, end):
    return solved_distances(*start, *end)


A, B, C = beliefs(0), beliefs(1), beliefs(2)
B[:, ::2] = neighbours(A, 3, 1)[:, ::2].clip(1e-3, 1e9)


@pytest.fixture(scope="module")
def a_to_b():
    return bc.fisher_distance(*A, *B)


def test_every_reference_pair_in_both_directions():
    start, end = REFERENCE[["alpha1", "beta1"]].T.values, REFERENCE[["alpha2", "beta2"]].T.values
    assert len(REFERENCE) == 218
    np.testing.assert_allclose(bc.fisher_distance(*start, *end), REFERENCE["distance"], 1e-6)
    np.testing.assert_allclose(bc.fisher_distance(*end, *start), REFERENCE["distance"], 1e-6)


@pytest.mark.parametrize(
    "ends", [(1, 1e6, 1e6, 1), (1e-3, 1e9, 1e9, 1e-3), *np.vstack([A, C]).T[:12]]
)
def test_far_pairs_match_a_shooting_method(ends):
    path = bc.geodesic(*ends, points=401)
    assert path.length == pytest.approx(shot_distance(path.alpha, path.beta), rel=1e-6)


def test_every_pair_converges_and_is_exactly_symmetric(a_to_b):
    assert np.isfinite(a_to_b).all()
    np.testing.assert_array_equal(bc.fisher_distance(*B, *A), a_to_b)
    np.testing.assert_array_equal(bc.fisher_distance(*A, *A), 0)


def test_swapping_successes_and_failures_changes_nothing(a_to_b):
    np.testing.assert_allclose(bc.fisher_distance(*A[::-1], *B[::-1]), a_to_b, 1e-6)


def test_triangle_inequality(a_to_b):
    sides = np.sort([a_to_b, bc.fisher_distance(*B, *C), bc.fisher_distance(*C, *A)], axis=0)
    assert (sides[2] <= (sides[0] + sides[1]) * (1 + 1e-6)).all()


def test_never_longer_than_the_straight_line(a_to_b):
    assert (a_to_b <= straight_line_length(*A, *B) * (1 + 1e-6)).all()


def test_a_geodesics_parts_add_up_and_are_equal():
    for ends in np.vstack([A, B]).T[:300]:
        path = bc.geodesic(*ends, points=3)
        halves = bc.fisher_distance(path.alpha[:-1], path.beta[:-1], path.alpha[1:], path.beta[1:])
        assert halves.sum() == pytest.approx(path.length, rel=1e-6)
        assert halves[0] == pytest.approx(halves[1], rel=1e-3)
        assert (path.alpha[0], path.beta[0], path.alpha[-1], path.beta[-1]) == tuple(ends)


def test_no_jump_where_the_fast_rules_hand_over_to_the_solver():
    start = beliefs(4, 40_000)
    end = neighbours(start, 5, 0.3)
    quick = shortcuts.short_distances(*start, *end)
    covered = quick != shortcuts.UNSOLVED
    assert 0.02 < 1 - covered.mean() < 0.5
    assert (quick > 0.95 * shortcuts.MEDIUM).sum() > 20
    np.testing.assert_allclose(quick[covered], solved(start, end)[covered], 2e-7)


def test_the_closed_form_for_vanishing_shapes_continues_the_solver():
    ends = np.array([1.0, 3.0, 5.0, 0.5])
    assert shortcuts.flat_distance(*ends * 1e-6) == shortcuts.UNSOLVED
    flat = bc.fisher_distance(*ends * 1e-200)
    assert flat == pytest.approx(bc.fisher_distance(*ends * 1e-6), rel=3e-6)
    beta = 10.0 ** -np.arange(10, 100)
    np.testing.assert_allclose(bc.fisher_distance(7, beta, 7, beta / 1e10), np.log(1e10), 1e-7)
    np.testing.assert_allclose(bc.fisher_distance(7, beta, 6.8, beta / 1.05), np.log(1.05), 1e-7)


def test_far_outside_the_range_an_answer_is_right_or_nan():
    start, end = 10 ** np.random.default_rng(6).uniform(-12, 18, (2, 2, 300))
    found, mirrored = bc.fisher_distance(*start, *end), bc.fisher_distance(*start[::-1], *end[::-1])
    both = np.isfinite(found + mirrored)
    assert both.sum() > 100
    np.testing.assert_allclose(found[both], mirrored[both], 1e-6)
    assert np.isnan(bc.fisher_distance(1e-300, 1, 1e300, 1))
    assert np.isnan(bc.geodesic(1e-300, 1, 1e300, 1).alpha).all()


def test_the_matrix_holds_every_pair():
    alpha, beta = 1 + np.random.default_rng(7).integers(0, 50, (2, 270))
    matrix = bc.distance_matrix(alpha, beta)
    rows = [0, 255, 256, 269]
    expected = bc.fisher_distance(alpha[rows, None], beta[rows, None], alpha, beta)
    np.testing.assert_allclose(matrix[rows], expected, 1e-12)
    np.testing.assert_array_equal(matrix, matrix.T)
    assert bc.distance_matrix([2], [3]).tolist() == [[0]]


def test_the_metric_matches_mpmath():
    with mp.workdps(50):
        for (a, b), found in zip(A.T[:100], bc.fisher_metric(*A[:, :100]), strict=True):
            total = mp.psi(1, mp.mpf(a) + b)
            expected = [[mp.psi(1, a) - total, -total], [-total, mp.psi(1, b) - total]]
            np.testing.assert_allclose(found, np.array(expected, float), 1e-8)


def test_first_order_speed():
    assert bc.fisher_speed(1, 1, 2, 1) == pytest.approx(1)
    assert bc.fisher_speed(1, 1, [30, 5000], [970, 95000]) == pytest.approx([950.6, 91854], 1e-4)
    # Along a ray at a billion pulls, where the textbook form loses every digit.
    assert bc.fisher_speed(3e8, 7e8, 6e8, 14e8) == pytest.approx(0.5**0.5)


@pytest.mark.parametrize("ends", [(1, 1, 30, 970), (500, 9500, 300, 9700), (0.001, 5, 1e6, 0.01)])
def test_the_straight_line_matches_adaptive_quadrature(ends):
    start, end = np.array(ends[:2]), np.array(ends[2:])

    def speed(z):
        t, rest = 1 / (1 + np.exp(-z)), 1 / (1 + np.exp(z))
        step = (end - start) * t * rest
        return np.sqrt(step @ bc.fisher_metric(*(start * rest + end * t)) @ step)

    assert straight_line_length(*ends) == pytest.approx(quad(speed, -50, 50, limit=200)[0], 1e-7)


def test_circles_keep_their_radius():
    alpha, beta = A[:, :40]
    found = bc.fisher_distance(alpha[:, None], beta[:, None], *circles(alpha, beta, 0.3))
    np.testing.assert_allclose(found, 0.3, 1e-3)


def test_bad_input_is_refused():
    for call in (
        lambda: bc.fisher_distance(0, 1, 1, 1),
        lambda: bc.distance_matrix([[1, 2]], [[1, 2]]),
        lambda: bc.geodesic([1, 2], 1, 1, 1),
    ):
        with pytest.raises(bc.InputError):
            call()
