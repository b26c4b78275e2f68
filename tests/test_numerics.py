"""The root finders, optimisers, quadrature and sampler, each against a closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from untwist.errors import DataError
from untwist.numerics import matrices
from untwist.numerics.continuation import Ending, follow_profile
from untwist.numerics.contour import maximise_on_contour
from untwist.numerics.density import integrate
from untwist.numerics.ensemble import sample_density
from untwist.numerics.equations import broyden, levenberg_marquardt
from untwist.numerics.interval_arithmetic import image
from untwist.numerics.multistart import least_squares
from untwist.numerics.roots import least_whole, nearly_linear_root, one_root, rising_root
from untwist.numerics.surface import Evaluated, newton_maximise, pattern_search
from untwist.numerics.zoom import highest

UNIT = np.eye(2)[None]
CENTRE, COVARIANCE = np.array([1.0, -2.0]), np.array([[4.0, 1.2], [1.2, 1.0]])


@pytest.fixture(autouse=True)
def _quiet():
    """As under every public call."""
    with np.errstate(all="ignore"):
        yield


def surface(function):
    return Evaluated(lambda points, _: function(points[..., 0], points[..., 1]))


def normal(x, y):
    gap = np.stack([x, y], axis=-1) - CENTRE
    return -((gap @ np.linalg.inv(COVARIANCE)) * gap).sum(axis=-1) / 2


class TestRoots:
    def test_each_problem_gets_its_own_root_however_far_away(self):
        roots = np.array([-1e6, -3.0, 0.0, 1e-3, 7.0, 1e9])
        found = rising_root(lambda x, which: np.arcsinh(x - roots[which]), np.zeros(6))
        assert_allclose(found, roots, rtol=1e-14, atol=1e-9)

    def test_a_convex_function_takes_fewer_steps_than_bisection(self):
        tried = []
        root = one_root(lambda x: tried.append(x) or np.exp(x) - 5, 0.0)
        assert root == pytest.approx(np.log(5), abs=1e-10)
        assert len(tried) < 14  # bisection would take 35

    def test_a_jump_is_a_root(self):
        assert one_root(lambda x: -1.0 if x < np.pi else 1.0, 0.0) == pytest.approx(np.pi, abs=1e-9)

    def test_no_root_in_the_window_is_an_infinity_on_that_side(self):
        roots = np.array([-11.0, 9.5, 11.0])
        found = rising_root(lambda x, which: x - roots[which], np.zeros(3), window=(-10, 10))
        assert_allclose(found, [-np.inf, 9.5, np.inf])

    def test_it_backs_away_from_undefined_values(self):
        assert one_root(lambda x: np.log(x / 0.1), 1.0, step=5.0) == pytest.approx(0.1)
        assert np.isnan(one_root(lambda x: np.nan, 1.0))

    @pytest.mark.parametrize("roots", [[0.1, -0.3], [0.1, 500.0]], ids=["secant", "bracketed"])
    def test_nearly_linear(self, roots):
        roots = np.array(roots)
        found = nearly_linear_root(lambda x, i: x - roots[i] + 0.2 * np.sin(x - roots[i]), np.zeros(2), 1.0, 1e-8)
        assert_allclose(found, roots, rtol=0, atol=1e-7)

    @pytest.mark.parametrize("guess", [0.0, 17.3, 1e9])
    def test_least_whole(self, guess):
        squares = np.array([-1, 289, 290, 1e12 + 1, np.inf])
        found = least_whole(lambda k: k * k >= squares, np.full(5, guess), 2)
        assert_array_equal(found, [2, 17, 18, 1e6 + 1, np.inf])


class TestNewton:
    def test_the_basis_at_a_normal_peak_is_a_root_of_the_covariance(self):
        peaks = newton_maximise(surface(normal), np.array([[0.0, 0.0], [50.0, 30.0]]), np.tile(UNIT, (2, 1, 1)))
        assert peaks.found.all()
        assert_allclose(peaks.points, [CENTRE] * 2, atol=1e-6)
        assert_allclose(peaks.bases @ peaks.bases.swapaxes(1, 2), [COVARIANCE] * 2, rtol=1e-5)

    def test_it_follows_rosenbrocks_valley(self):
        valley = surface(lambda x, y: -100 * (y - x**2) ** 2 - (1 - x) ** 2)
        peaks = newton_maximise(valley, np.array([[-1.2, 1.0]]), UNIT)
        assert peaks.found[0]
        assert_allclose(peaks.points[0], 1, atol=1e-3)

    def test_it_steps_off_a_saddle(self):
        peaks = newton_maximise(surface(lambda x, y: x**2 - x**4 / 8 - y**2), np.zeros((1, 2)), UNIT)
        assert peaks.found[0]
        assert_allclose(np.abs(peaks.points[0]), [2, 0], atol=1e-4)

    def test_a_level_ridge_has_a_top_only_with_a_reach(self):
        ridge, start = surface(lambda x, y: -((x - 3) ** 2) / 2), np.zeros((1, 2))
        assert not newton_maximise(ridge, start, UNIT).found[0]
        peaks = newton_maximise(ridge, start, UNIT, reach=np.full(2, 10.0))
        assert peaks.found[0]
        assert_allclose(peaks.points[0], [3, 0], atol=1e-4)

    def test_a_reach_does_not_move_a_peak(self):
        peaks = newton_maximise(surface(normal), np.zeros((1, 2)), UNIT, reach=np.full(2, 5.0))
        assert peaks.found[0]
        assert_allclose(peaks.points[0], CENTRE, atol=1e-3)

    def test_a_slope_has_no_peak(self):
        assert not newton_maximise(surface(lambda x, y: x - y**2), np.zeros((1, 2)), UNIT).found[0]


class TestPatternSearch:
    @pytest.mark.parametrize(
        "function",
        [lambda x, y: -abs(x - 1) - 2 * abs(y + 2), lambda x, y: np.where(x <= 1, x - (y + 2) ** 2, np.nan)],
        ids=["kink", "edge"],
    )
    def test_peaks_that_are_not_smooth(self, function):
        peaks = pattern_search(surface(function), np.zeros((1, 2)), UNIT)
        assert peaks.found[0]
        assert_allclose(peaks.points[0], CENTRE, atol=1e-3)

    def test_a_slope_has_no_peak(self):
        assert not pattern_search(surface(lambda x, y: x + y), np.zeros((1, 2)), UNIT).found[0]


class TestContour:
    @staticmethod
    def search(height, function, radii):
        peak = newton_maximise(surface(height), np.zeros((1, 2)), UNIT)
        return maximise_on_contour(surface(height), peak.of([0] * len(radii)), surface(function), np.array(radii))

    @pytest.mark.parametrize("transform", [np.positive, np.exp])
    def test_a_linear_function_on_an_ellipse(self, transform):
        weights, radii = np.array([1.0, -3.0]), [0.5, 2.0, 5.0]
        touching = self.search(normal, lambda x, y: transform(x - 3 * y), radii)
        direction = COVARIANCE @ weights / np.sqrt(weights @ COVARIANCE @ weights)
        assert (touching.endings == Ending.REACHED).all()
        assert_allclose(touching.points, CENTRE + np.outer(radii, direction), atol=1e-4)

    def test_a_bent_and_skewed_contour(self):
        touching = self.search(lambda x, y: x - np.expm1(x) - (y - x**2) ** 2 / 2, lambda x, y: x, [2.0])
        x = -3 - special.lambertw(-np.exp(-3), -1).real  # where eˣ − 1 − x = 2
        assert touching.endings[0] == Ending.REACHED
        assert_allclose(touching.points[0], [x, x**2], atol=1e-4)

    def test_an_open_contour_is_not_found(self):
        touching = self.search(lambda x, y: np.exp(-(x**2)) - y**2, lambda x, y: x, [1.0, 2.0])
        assert touching.endings.tolist() == [Ending.REACHED, Ending.LOST]
        assert touching.points[0, 0] == pytest.approx(np.sqrt(np.log(2)), abs=1e-4)


class TestProfile:
    @staticmethod
    def follow(height, function=lambda x, y: x):
        start, reach = np.zeros((1, 2)), np.full(2, 10.0)
        return follow_profile(surface(height), 0.0, surface(function), start, UNIT, 3.0, reach, start[0], 0)[0]

    def test_it_reaches_the_radius_along_a_bent_ridge(self):
        profile = self.follow(lambda x, y: -(x**2) / 8 - (y - np.sin(x)) ** 2 / 2)
        assert profile.ending is Ending.REACHED
        assert profile.roots[-2] < 3 <= profile.roots[-1]
        assert_allclose(profile.roots, profile.values / 2, atol=1e-3)
        assert_allclose(profile.points[:, 1], np.sin(profile.values), atol=0.01)

    def test_it_levels_off(self):
        profile = self.follow(lambda x, y: -2 * x**2 / (1 + x**2) - y**2 / 2)
        assert profile.ending is Ending.LEVEL
        assert profile.values[-1] > 1000
        assert profile.roots[-1] == pytest.approx(2, abs=1e-3)

    def test_a_rise_that_takes_a_thousandfold_growth_is_not_level(self):
        profile = self.follow(lambda x, y: -((np.arcsinh(x) / 5) ** 2) / 2 - y**2 / 2)
        assert profile.ending is Ending.REACHED
        assert np.interp(3, profile.roots, np.arcsinh(profile.values)) == pytest.approx(15, abs=0.01)

    def test_it_stops_where_the_function_can_grow_no_more(self):
        profile = self.follow(lambda x, y: -(x**2 + y**2) / 2, lambda x, y: np.sin(x))
        assert profile.ending is Ending.EDGE
        assert profile.values[-1] == pytest.approx(1, abs=0.01)

    def test_a_search_that_fails_claims_nothing(self):
        profile = self.follow(lambda x, y: np.where(x < 1, -(x**2 + y**2) / 2, np.nan))
        assert profile.ending is Ending.LOST
        assert profile.values[-1] < 1


class TestLeastSquares:
    def test_a_line(self):
        design = np.column_stack([np.ones(8), np.arange(8)])
        y = design @ [1, 2] + np.random.default_rng(0).normal(size=8)
        found = least_squares(lambda points: points @ design.T - y, np.zeros(2), np.zeros(2))[0]
        assert_allclose(found, np.linalg.lstsq(design, y)[0], atol=1e-6)

    def test_it_looks_beyond_the_nearest_minimum(self):
        t = np.linspace(0, 10, 60)
        found = least_squares(lambda frequency: np.sin(frequency * t) - np.sin(3 * t), np.array([1.0]), np.ones(1))[0]
        assert found[0] == pytest.approx(3)

    @pytest.mark.parametrize("sign", [-1, 1])
    def test_a_mirror_image_does_not_displace_the_nearest(self, sign):
        found = least_squares(lambda x: x**2 - np.array([0.9, 1.1]), np.array([0.5 * sign]), np.zeros(1))[0]
        assert found[0] == pytest.approx(sign, abs=1e-4)


@pytest.mark.parametrize(
    ("function", "spans", "expected"),
    [
        (np.subtract, [(1, 2), (10, 30)], (-29, -8)),
        (np.multiply, [(-2, 3), (-5, 4)], (-15, 12)),
        (np.square, [(-2, 3)], (0, 9)),
        (np.divide, [(1, 2), (-1, 4)], (-np.inf, np.inf)),
        (np.divide, [(1, 2), (0, 4)], (0.25, np.inf)),
        (np.sqrt, [(-4, 9)], (0, 3)),
        (np.arccos, [(-3, 3)], (0, np.pi)),
        (lambda a, b, c: a * b - c, [(1, 2), (3, 4), (5, 7)], (-4, 3)),
    ],
)
def test_image_of_intervals(function, spans, expected):
    assert_allclose(image(function, [tuple(np.array(span, dtype=float)) for span in spans]), expected)


def test_image_with_a_plain_operand():
    assert_array_equal(image(np.multiply, [(np.ones(2), np.full(2, 2.0)), np.array([3, -3])]), [[3, -6], [6, -3]])


class TestIntegrate:
    @pytest.mark.parametrize("costly", [False, True])
    @pytest.mark.parametrize(("start", "width"), [(0, 1), (-40, 0.01), (20, 30)])
    def test_log_gamma_densities_from_any_guess(self, costly, start, width):
        shapes = np.array([[1.0], [4.0], [300.0]])
        density = integrate(lambda x: shapes * x - np.exp(x), np.full(3, float(start)), np.full(3, width), costly)
        assert_allclose(density.log_total, special.gammaln(shapes[:, 0]), rtol=0, atol=1e-6)
        points, scores = density.table()
        exact = special.ndtri(special.gammainc(shapes, np.exp(points)))
        assert_allclose(scores[abs(exact) < 5], exact[abs(exact) < 5], atol=1e-4)

    @pytest.mark.parametrize("log_density", [lambda x: x, lambda x: -np.logaddexp(0, x)], ids=["rising", "level"])
    def test_an_improper_density_is_refused(self, log_density):
        with pytest.raises(DataError, match="don't bound"):
            integrate(log_density, np.zeros(1), np.ones(1), costly=False)


class TestZoom:
    def test_peaks_and_ends(self):
        found = highest(lambda x: x * np.exp(-x), np.array([[0.0], [2.0], [0.0]]), np.array([[7.0], [5.0], [0.5]]))
        assert_allclose(found, [np.exp(-1), 2 * np.exp(-2), np.exp(-0.5) / 2], rtol=1e-12)

    @pytest.mark.parametrize(
        ("function", "expected"), [(lambda x: 1 / abs(x - np.e), np.inf), (lambda x: -abs(x - np.e), 0)]
    )
    def test_a_pole_and_a_corner(self, function, expected):
        assert highest(function, np.array([[0.0]]), np.array([[7.0]]))[0] == expected


class TestSampler:
    COUNT = 40_000

    def draw(self, log_density, start):
        return sample_density(log_density, np.array(start), np.eye(2), self.COUNT, 40, np.random.default_rng(1))

    def check(self, values, law, relative_ess):
        """The mean, the variance and five shares, each to within four standard errors."""
        assert len(values) == self.COUNT
        assert 0.2 < relative_ess <= 1
        error = 4 / np.sqrt(self.COUNT * relative_ess)
        mean, variance, kurtosis = law.stats("mvk")
        assert abs(values.mean() - mean) < error * np.sqrt(variance)
        assert abs(values.var() / variance - 1) < error * np.sqrt(kurtosis + 2)
        for share in (0.005, 0.025, 0.5, 0.975, 0.995):
            assert abs((values < law.ppf(share)).mean() - share) < error * np.sqrt(share * (1 - share))

    def test_a_correlated_normal(self):
        draws, relative_ess = self.draw(lambda points: normal(*points.T), [0.0, 0.0])
        for weights in np.array([[1, 0], [0, 1], [1, -2]]):
            law = stats.norm(weights @ CENTRE, np.sqrt(weights @ COVARIANCE @ weights))
            self.check(draws @ weights, law, relative_ess)

    def test_a_skewed_law_with_an_edge(self):
        laws = stats.gamma(3), stats.logistic()
        draws, relative_ess = self.draw(lambda x: laws[0].logpdf(x[:, 0]) + laws[1].logpdf(x[:, 1]), [0.5, 0.0])
        assert draws[:, 0].min() > 0
        for values, law in zip(draws.T, laws, strict=True):
            self.check(values, law, relative_ess)

    def test_an_improper_density_has_no_effective_draws(self):
        assert self.draw(lambda x: -(x[:, 0] ** 2) / 2 - np.logaddexp(0, x[:, 1]), [0.0, 0.0])[1] == 0


class TestEquations:
    WANTED = np.random.default_rng(0).normal(size=(50, 2)) / 2

    def bent(self, points, which):
        x, y = points.T
        return np.c_[np.sinh(x) + y / 2, y + x**3 / 10] - self.WANTED[which]

    def test_broyden_finds_the_roots(self):
        roots, found = broyden(self.bent, np.zeros((50, 2)), np.linalg.inv([[1, 0.5], [0, 1]]), 1e-6)
        assert found.all()
        assert_allclose(self.bent(roots, np.arange(50)), 0, atol=1e-6)

    def test_with_no_root_only_the_closest_point_is_found(self):
        def above(points, _):
            return np.c_[(points[:, 0] - 1) ** 2 + 2, points[:, 1] - points[:, 0]]

        assert not broyden(above, np.zeros((1, 2)), np.eye(2), 1e-6)[1][0]
        points, misfit, settled = levenberg_marquardt(
            above, np.zeros((1, 2)), np.full(2, 1e-4), np.ones(2), 1, 1e-6, 60
        )
        assert settled[0]
        assert_allclose([*points[0], misfit[0]], [1, 1, 4], atol=0.05)


@pytest.mark.parametrize(("count", "size"), [(3, 2), (100, 2), (100, 3), (100, 6)])
def test_stacks_of_matrices_agree_with_numpy(count, size):
    first, second = np.random.default_rng(0).normal(size=(2, count, size, size))
    symmetric = first + first.swapaxes(1, 2)
    values, vectors = matrices.eigh(symmetric)
    assert_allclose(matrices.product(first, second, first), first @ second @ first, atol=1e-12)
    assert_allclose(matrices.times(first, second[..., 0]), (first @ second)[..., 0], atol=1e-12)
    assert_allclose(values, np.linalg.eigvalsh(symmetric), atol=1e-12)
    assert_allclose(symmetric @ vectors, vectors * values[:, None], atol=1e-12)
