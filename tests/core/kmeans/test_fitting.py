import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdcluster
from pdcluster.core import kmeans
from pdcluster.core.kmeans.distinct import first_distinct
from pdcluster.core.kmeans.rows import subset
from pdcluster.core.kmeans.scanning import codes, ledger, scan, screening
from pdcluster.core.kmeans.searching import planning, search, transfers
from pdcluster.core.kmeans.tally import advance, tally
from pdcluster.core.runtime import hot, progress
from tests.reference import DATASETS, dataset, r_answers
from tests.reference.naive_kmeans import best_single_move, means, naive_lloyd, squared_distances

CLASSICAL = ["hartigan-wong", "lloyd", "macqueen"]
ALGORITHMS = ["auto", *CLASSICAL]
SEEDINGS = ["k-means++", "random", "partition"]
DEFAULTS = {"nstart": 10, "init": "k-means++", "algorithm": "auto", "iter_max": 300}
DEFAULTS |= {"tol": 0.0, "weights": None, "seed": 0}


def matrix(values):
    return np.array(values, float, order="C").reshape(len(values), -1)


def fit(values, k, **options):
    return kmeans.fit(matrix(values), k, **DEFAULTS | options)


def sweep(values, ks, **options):
    return kmeans.sweep(matrix(values), ks, **DEFAULTS | options)


def scaled(frame):
    return matrix((frame - frame.mean()) / frame.std())


def blobs(count, width, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, width)) + rng.normal(size=(8, width))[np.arange(count) % 8]


def lloyd_by_tallies(points, weights, centers):
    origin, previous, iterations = np.zeros(points.shape[1]), None, 0
    while True:
        total = tally(points, weights, centers, origin)
        centers, counted, converged = advance(centers, total, previous, origin, 0.0)
        if counted:
            previous, iterations = total, iterations + 1
        if converged:
            return centers, iterations


def assert_sound(points, result, weights=None):
    mass = np.ones(len(points)) if weights is None else weights
    squares = ((points - result.centers[result.labels]) ** 2).sum(axis=1)
    slack = 1e-13 * abs(points).max()
    assert result.converged
    assert result.labels.dtype == np.int64
    assert result.sizes.min() > 0
    np.testing.assert_array_equal(result.sizes, np.bincount(result.labels))
    np.testing.assert_allclose(result.centers, means(points, result.labels, mass), 0, slack)
    np.testing.assert_allclose(result.withinss, np.bincount(result.labels, mass * squares))
    np.testing.assert_allclose(
        result.farthest, [squares[result.labels == c].max() for c in range(len(result.sizes))]
    )
    centered = points - points[0]
    centered -= np.average(centered, axis=0, weights=mass)
    assert result.totss == pytest.approx(mass @ (centered**2).sum(axis=1), rel=1e-6)


@st.composite
def problems(draw):
    """Points with ties, offsets, outliers or far-apart groups, a k that fits, and maybe weights."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(1, 150)), draw(st.sampled_from([1, 2, 3, 8, 11]))
    points = {
        "normal": rng.normal(size=shape),
        "ties": rng.integers(4, size=shape) * 1.0,
        "decimals": rng.integers(3, size=shape) / 10 + 0.1,
        "offset": rng.integers(50, size=shape) + 1.7e9,
        "heavy": rng.standard_cauchy(size=shape) ** 3,
        "groups": rng.normal(size=shape) + 1e6 * rng.integers(3, size=(shape[0], 1)),
    }[draw(st.sampled_from(["normal", "ties", "decimals", "offset", "heavy", "groups"]))]
    points *= draw(st.sampled_from([1.0, 2.0**-400, 2.0**400]))
    k = min(draw(st.integers(1, 20)), len(np.unique(points, axis=0)))
    return points, k, rng.lognormal(sigma=2, size=len(points)) if draw(st.booleans()) else None


@pytest.mark.parametrize("algorithm", CLASSICAL)
@pytest.mark.parametrize("name", DATASETS)
def test_equals_r_from_the_same_centres(name, algorithm):
    points = matrix(dataset(name))
    cases = [case for case in r_answers("kmeans")[name] if algorithm in case["runs"]]
    assert len(cases) >= 7
    for case in cases:
        expected = case["runs"][algorithm]
        result = fit(points, len(case["rows"]), init=points[case["rows"]], algorithm=algorithm)
        np.testing.assert_array_equal(result.labels + 1, expected["labels"])
        np.testing.assert_allclose(result.withinss, expected["withinss"], rtol=1e-10, atol=1e-20)
        assert result.iterations == expected["iterations"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(problems(), st.sampled_from(SEEDINGS))
def test_results_are_sound(algorithm, problem, init):
    points, k, weights = problem
    before = points.copy()
    result = kmeans.fit(
        points, k, **DEFAULTS | {"init": init, "algorithm": algorithm, "weights": weights}
    )
    np.testing.assert_array_equal(points, before)
    assert_sound(points, result, weights)
    assert list(dict.fromkeys(result.labels)) == list(range(k))
    np.testing.assert_array_equal(kmeans.nearest(points, result.centers)[0], result.labels)
    if algorithm in ("auto", "hartigan-wong"):
        allowed = 1e-7 * result.withinss.sum() + 1e-26 * result.totss
        assert (
            best_single_move(points - np.median(points, axis=0), result.labels, weights) <= allowed
        )


@pytest.mark.parametrize("tol", [0.0, 1e-2])
@pytest.mark.parametrize(("count", "width", "k"), [(3000, 2, 7), (20_000, 20, 30)])
def test_lloyd_on_running_sums_equals_the_naive_one(count, width, k, tol):
    points = blobs(count, width) if width == 2 else blobs(count, width).round() ** 3
    result = fit(points, k, init=points[:k], algorithm="lloyd", tol=tol)
    labels, iterations = naive_lloyd(points, points[:k], tol=tol)
    np.testing.assert_array_equal(result.labels, labels)
    assert result.iterations == iterations
    assert_sound(points, result)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_sampled_search_finds_rare_far_rows_and_settles(is_weighted, monkeypatch):
    samples = []

    def noting_subset(rows, chosen, weights):
        samples.append(chosen)
        return subset(rows, chosen, weights)

    monkeypatch.setattr(search, "subset", noting_subset)
    points = blobs(200_000, 3)
    points[[5, 40_000, 50_000]] = 1e4 * np.eye(3)
    weights = np.random.default_rng(0).uniform(1, 9, len(points)) if is_weighted else None
    result = fit(points, 8, weights=weights)
    assert_sound(points, result, weights)
    assert 0 < min(map(len, samples)) < len(points) / 2
    assert sorted(result.sizes)[:3] == [1, 1, 1]
    assert best_single_move(points, result.labels, weights) <= 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_a_sampled_search_is_as_good_as_a_full_one_under_heavy_tails(seed, monkeypatch):
    points = np.random.default_rng(seed).standard_cauchy((30_000, 10))
    sampled = fit(points, 30, seed=seed)
    monkeypatch.setattr(planning, "_ROWS_FOR_A_BUDGET", len(points) + 1)
    assert sampled.withinss.sum() < 1.001 * fit(points, 30, seed=seed).withinss.sum()


def test_chains_that_agree_are_spared_further_rounds():
    def survivors(*totals):
        rivals = [search.Found(total, np.zeros((2, 1))) for total in totals]
        return [rival.total for rival in search._survivors(rivals)]

    assert survivors(1.00002, 1, 1.00001, 1, 1, 1) == [1]
    assert survivors(1.00002, 1, 1.00001, 1.1, 1.1, 1.1) == [1, 1.00001]


def test_a_sample_may_lack_the_distinct_rows():
    points = np.zeros(200_000)
    points[::40_000] = [1, 2, 3, 4, 5]
    assert fit(points, 6).withinss.sum() == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_bits_depend_neither_on_threads_nor_on_compilation(algorithm):
    points = blobs(2500, 5)
    with pdcluster.config(threads=1), hot.forced(False):
        expected = fit(points, 9, algorithm=algorithm)
    with pdcluster.config(threads=3), hot.forced(True):
        np.testing.assert_equal(tuple(fit(points, 9, algorithm=algorithm)), tuple(expected))


def test_whole_weights_equal_repeated_rows():
    points, counts = blobs(300, 4), np.random.default_rng(0).integers(1, 5, 300)
    options = {"init": points[:5], "algorithm": "lloyd"}
    weighted = fit(points, 5, weights=counts * 1.0, **options)
    repeated = fit(points.repeat(counts, axis=0), 5, **options)
    np.testing.assert_allclose(weighted.centers, repeated.centers)
    np.testing.assert_allclose(weighted.withinss, repeated.withinss)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
class TestHardInputs:
    def test_an_offset_changes_nothing(self, algorithm):
        result = fit(np.array([0, 1, 10, 11]) + 1.7e9, 2, algorithm=algorithm)
        assert (list(result.labels), result.withinss.sum(), result.totss) == ([0, 0, 1, 1], 1, 101)

    def test_a_huge_constant_column_changes_nothing(self, algorithm):
        points = np.column_stack([[0, 1, 2, 10, 11, 12], np.full(6, 1e300 / 7)])
        assert list(fit(points, 2, algorithm=algorithm).withinss) == [2, 2]

    def test_an_outlier_does_not_stop_it_early(self, algorithm):
        result = fit([0, 1, 2, 3, 4, 10, 1e4], 3, init=matrix([0, 1, 1e4]), algorithm=algorithm)
        assert result.withinss.sum() == 10

    @pytest.mark.parametrize("start", [[0, 5, 100], [0, 0, 0], [1e100, -1e100, 1e30]])
    def test_no_cluster_is_left_empty(self, algorithm, start):
        result = fit([0, 1, 9, 10], 3, init=matrix(start), algorithm=algorithm, iter_max=1)
        assert sorted(result.sizes) == [1, 1, 2]

    def test_given_labels_keep_their_numbers(self, algorithm):
        result = fit([0, 1, 9, 10], 2, init=np.array([1, 1, 1, 0]), algorithm=algorithm)
        assert list(result.labels) == [1, 1, 0, 0]

    def test_equal_rows_have_no_spread(self, algorithm):
        result = fit([0.1] * 3 + [0.7] * 3, 2, algorithm=algorithm)
        assert (list(result.centers[:, 0]), list(result.withinss)) == ([0.1, 0.7], [0, 0])

    def test_weights_of_any_range(self, algorithm):
        weights = np.array([1e200, 1e-200, 1, 1, 1e-20, 1e20])
        result = fit([0, 1, 50, 51, 100, 101], 3, weights=weights, algorithm=algorithm)
        assert np.isfinite(result.centers).all()
        assert result.withinss.sum() == pytest.approx(0.5)

    def test_too_few_distinct_rows(self, algorithm):
        with pytest.raises(ValueError, match="only 2 distinct rows"):
            fit([0.0, -0.0, 5, 5], 3, algorithm=algorithm)
        with pytest.raises(ValueError, match="differ so little"):
            fit([0, 1e-200, 1], 3, algorithm=algorithm)

    def test_running_out_of_iterations_is_reported(self, algorithm):
        points = blobs(2000, 4)
        result = fit(points, 12, init=points[:12], algorithm=algorithm, iter_max=1)
        assert (result.iterations, result.converged) == (1, False)
        np.testing.assert_allclose(result.centers, means(points, result.labels))


def test_every_seed_escapes_the_local_optimum():
    corners = [[0, 0], [0, 4], [5, 0], [5, 4]]
    assert {fit(corners, 2, seed=seed).withinss.sum() for seed in [*range(200), 2**100]} == {16}


def test_every_seed_finds_the_best_colleges():
    points = scaled(dataset("college"))
    assert {round(fit(points, 4, seed=seed).withinss.sum()) for seed in range(20)} == {7434}


def test_too_little_memory_is_refused():
    with pdcluster.config(max_memory="10 kB"), pytest.raises(MemoryError, match="1,000 rows"):
        fit(blobs(1000, 4), 3)


@pytest.mark.parametrize("nstart", [1, 3])
def test_the_curve_never_rises_and_ignores_the_range(nstart):
    points = matrix(dataset("usarrests"))
    curve = [result.withinss.sum() for result in sweep(points, range(1, 51), nstart=nstart)]
    assert (np.diff(curve) < 0).all()
    assert curve[-1] == 0
    short = sweep(points, range(1, 9), nstart=nstart, keep_labels=True)
    assert [result.withinss.sum() for result in short] == curve[:8]
    assert_sound(points, short[-1])


@pytest.mark.parametrize("algorithm", CLASSICAL)
def test_a_classical_sweep_equals_its_fits(algorithm):
    points = blobs(200, 3)
    for k, result in zip([2, 5], sweep(points, [2, 5], algorithm=algorithm), strict=True):
        assert len(result.labels) == 0
        np.testing.assert_array_equal(result.centers, fit(points, k, algorithm=algorithm).centers)


@given(problems(), st.sampled_from("CF"))
def test_nearest_is_exact_and_takes_the_first_of_equals(problem, order):
    points, k, _ = problem
    centers = (points[:k] + points[-k:]) / 2
    points = np.array([*points, points[0] * 1e20], order=order)
    expected = squared_distances(points, centers)
    labels, squares = kmeans.nearest(points, centers)
    np.testing.assert_array_equal(labels, expected.argmin(axis=1))
    np.testing.assert_array_equal(squares, expected.min(axis=1))


def test_count_distinct_is_capped_and_reads_to_the_end():
    points = matrix([0] * 5000 + [1, 2])
    assert [kmeans.count_distinct(points, cap) for cap in (1, 2, 3, 9)] == [1, 2, 3, 3]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_slow_fit_shows_progress(algorithm, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWING", -1)  # the clock may not tick
    with pdcluster.config(progress=True):
        fit(blobs(100, 2), 3, algorithm=algorithm)
    assert "k-means" in capsys.readouterr().err


def large_points(kind, count, width):
    rng = np.random.default_rng(width)
    points = blobs(count, width) / 3 + rng.normal(size=(count, width))
    if kind == "ties":
        return (points > 0.5) * 1.0
    if kind == "groups":
        return points + 1e5 * rng.integers(3, size=(count, 1))
    if kind == "heavy":
        return points**5 * 2.0**-300
    return points


# One shape for each filter: float32 tiles with margins, and 16-bit codes with a ledger.
LARGE_SHAPES = [(20_000, 11, 30), (7_700, 69, 19)]


@pytest.mark.parametrize(("count", "width", "k"), LARGE_SHAPES)
class TestLargeFits:
    @pytest.mark.parametrize("kind", ["normal", "ties", "groups", "heavy"])
    def test_bounds_never_change_a_step_of_lloyd(self, count, width, k, kind):
        points = large_points(kind, count, width)
        weights = np.random.default_rng(0).integers(1, 9, count) / 8 if kind == "ties" else None
        start = points[first_distinct(points, k)]
        result = fit(points, k, init=start, algorithm="lloyd", weights=weights)
        # `tally` has no bounds, and sums every pass afresh.
        centers, iterations = lloyd_by_tallies(points, weights, start)
        assert result.iterations == iterations
        np.testing.assert_array_equal(result.labels, squared_distances(points, centers).argmin(1))

    def test_centres_far_outside_are_brought_in(self, count, width, k):
        points = large_points("normal", count, width)
        start = points[:k].copy()
        start[:3] *= [[1e100], [1e12], [1e3]]
        result = fit(points, k, init=start, algorithm="lloyd")
        assert_sound(points, result)
        np.testing.assert_array_equal(kmeans.nearest(points, result.centers)[0], result.labels)

    @pytest.mark.parametrize("is_weighted", [False, True])
    def test_the_search_ignores_threads_and_row_order(self, count, width, k, is_weighted):
        rng = np.random.default_rng(0)
        points, order = large_points("ties", count, width), rng.permutation(count)
        weights = rng.lognormal(sigma=2, size=count) if is_weighted else None
        with pdcluster.config(threads=1):
            expected = fit(points, k, weights=weights)
        assert_sound(points, expected, weights)
        assert best_single_move(points, expected.labels, weights) <= 1e-9
        with pdcluster.config(threads=3):
            result = fit(points[order], k, weights=weights[order] if is_weighted else None)
        assert_same_bits(result, expected, order)


@pytest.mark.parametrize("kind", ["normal", "ties", "groups", "heavy"])
def test_screening_by_moved_centres_never_changes_a_step_of_lloyd(kind, monkeypatch):
    screened = []
    monkeypatch.setattr(scan, "screen", lambda *task: screened.append(screening.screen(*task)))
    points = large_points(kind, 5_001, 14)
    start = points[first_distinct(points, 400)]
    result = fit(points, 400, init=start, algorithm="lloyd")
    centers, iterations = lloyd_by_tallies(points, None, start)
    assert screened
    assert result.iterations == iterations
    np.testing.assert_array_equal(result.labels, kmeans.nearest(points, centers)[0])


def test_running_ahead_spares_passes_on_noise_and_still_settles(monkeypatch):
    passes = []
    monkeypatch.setattr(transfers, "scan", lambda *task: passes.append(scan.scan(*task)))
    points = np.random.default_rng(0).normal(size=(40_000, 8))
    result = fit(points, 6, init=points[:6])
    assert result.converged
    assert best_single_move(points, result.labels, None) <= 1e-9
    hurried = len(passes)
    monkeypatch.setattr(transfers, "_MOST_OVERSHOOTS", 0)
    fit(points, 6, init=points[:6])
    assert hurried < 0.7 * (len(passes) - hurried)


@pytest.mark.parametrize("algorithm", ["auto", "lloyd"])
def test_float32_gives_the_bits_of_float64_without_a_copy(algorithm, monkeypatch):
    monkeypatch.setattr(codes, "_MOST_BYTES_FOR_FLOAT32", 0)
    monkeypatch.setattr(ledger, "_MOST_BYTES", 2**19)  # the rows of a tile share four entries
    points = large_points("normal", 40_000, 150).astype(np.float32)
    options = DEFAULTS | {"algorithm": algorithm, "nstart": 1}
    expected = kmeans.fit(points.astype(np.float64), 5, **options)
    kmeans.fit(points[:4000], 5, **options)  # compiling takes memory too
    tracemalloc.start()
    with pdcluster.config(threads=1):
        result = kmeans.fit(points, 5, **options)
        labels, _ = kmeans.nearest(points, result.centers)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_equal(tuple(result), tuple(expected))
    np.testing.assert_array_equal(labels, expected.labels)
    assert peak < points.nbytes / 2


def assert_same_partition(result, expected, order):
    """`result` is of the rows in `order`. Returns the clusters of `expected` in its numbering."""
    clusters = list(dict.fromkeys(expected.labels[order]))
    np.testing.assert_array_equal(np.array(clusters)[result.labels], expected.labels[order])
    return clusters


def assert_same_bits(result, expected, order):
    clusters = assert_same_partition(result, expected, order)
    np.testing.assert_array_equal(result.centers, expected.centers[clusters])
    np.testing.assert_array_equal(result.withinss, expected.withinss[clusters])
    assert result.totss == expected.totss


@given(problems(), st.sampled_from(SEEDINGS))
def test_the_order_of_the_rows_changes_no_bit(problem, init):
    points, k, weights = problem
    order = np.random.default_rng(0).permutation(len(points))
    shuffled = {"weights": None if weights is None else weights[order], "init": init}
    expected = fit(points, k, weights=weights, init=init)
    assert_same_bits(fit(points[order], k, **shuffled), expected, order)


@pytest.mark.parametrize("shape", [(50, 3), (300, 4), (3000, 3), (24_000, 6)])
def test_the_order_of_the_rows_survives_standardising(shape):
    rng = np.random.default_rng(0)
    ks = [2, 3, 5, 8, 12]
    for _ in range(1 + 3000 // shape[0]):
        answers, order = rng.integers(1, 6, shape) * 0.1, rng.permutation(shape[0])
        mean, deviation = answers.mean(axis=0), answers.std(axis=0)
        first = (answers - mean) / deviation
        # As if they had been summed in another order.
        slips = 1 + rng.choice([-4, -1, 1, 4], (2, shape[1])) * 2.0**-52
        second = (answers[order] - mean * slips[0]) / (deviation * slips[1])
        curves = sweep(first, ks, keep_labels=True), sweep(second, ks, keep_labels=True)
        for expected, result in zip(*curves, strict=True):
            assert_same_partition(result, expected, order)
