import numpy as np
import pandas as pd
import pytest

import pdcluster
from pdcluster.core.scores.stability import best_jaccard
from tests.frame_kinds import columns
from tests.reference import r_answers


@pytest.mark.parametrize(("k", "method", "scale"), [(4, "kmeans", True), (5, "complete", False)])
def test_equals_fpc_within_sampling_error(arrests, k, method, scale):
    table = arrests.cluster.stability(k, method, b=1000, scale=scale)
    # One Jaccard value has a standard deviation of at most 0.4, so this is 2.5 errors or more.
    assert table["jaccard"].tolist() == pytest.approx(
        r_answers("verbs")[f"stability_{method}"], abs=0.04
    )


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_samples_with_too_few_rows(make, method):
    table = columns(pdcluster.stability(make([0, 0, 5, 9]), 3, method, b=200))
    assert table["cluster"] == [1, 2, 3]
    assert all(0.4 < jaccard <= 1 for jaccard in table["jaccard"])


@pytest.mark.parametrize("counts", [(3, 2), (2, 6), (30, 30), (3, 0)])
def test_overlaps_equal_those_of_sets(counts):
    rng = np.random.default_rng(0)
    codes, others = (rng.integers(-1, count, 40) for count in counts)
    weights = rng.uniform(0.1, 2, 40)

    def overlap(own, other):
        return weights[own & other].sum() / (weights[own | other].sum() or 1)

    expected = [
        max((overlap(codes == own, others == other) for other in range(counts[1])), default=0)
        for own in range(counts[0])
    ]
    np.testing.assert_allclose(best_jaccard(codes, others, counts[0], weights), expected)


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        (pdcluster.kmeans, {"scale": True, "log": ["Assault"], "nstart": 2}),
        (pdcluster.kmeans, {"scale": True, "weights": "UrbanPop", "numbering": "size"}),
        (pdcluster.kmedoids, {"method": "kmedoids", "metric": "gower", "weights": "UrbanPop"}),
        (pdcluster.cutree, {"method": "average", "metric": "manhattan", "exclude": ["Rape"]}),
    ],
)
def test_a_fit_brings_its_method_and_arguments(make, arrests, verb, options):
    frame = make(arrests)
    own = {name: value for name, value in options.items() if value != "kmedoids"}
    by_fit = pdcluster.stability(frame, verb(frame, 4, **own), b=10)
    assert columns(by_fit) == columns(pdcluster.stability(frame, 4, b=10, **options))


def test_a_fit_brings_its_size_limits():
    frame = pd.DataFrame({"x": np.append(np.linspace(0, 1, 90), np.linspace(2, 2.1, 30))})
    equal = frame.cluster.kmeans(2, size="equal")
    # Without the limits a sample would split 90 to 30, which overlaps the halves by 2/3 at most.
    assert frame.cluster.stability(equal, b=10)["jaccard"].min() > 0.8


def test_a_fit_keeps_its_names(arrests):
    fit = arrests.cluster.kmeans(3, scale=True)
    named = fit.relabel(["low", "middle", "high"], by="Murder")
    plain, table = (arrests.cluster.stability(each, b=10)["jaccard"] for each in (fit, named))
    assert table.index.tolist() == ["low", "middle", "high"]
    assert table[named].tolist() == plain[fit].tolist()


def test_a_fit_on_distances(arrests):
    distances = arrests.cluster.dist()
    fit = distances.cutree(3, method="average")
    expected = arrests.cluster.stability(3, "average", b=10)
    pd.testing.assert_frame_equal(distances.stability(fit, b=10), expected)
    with pytest.raises(ValueError, match="needs the rows' values"):
        distances.stability(arrests.cluster.kmeans(3))


def test_rows_in_no_cluster_are_resampled_too():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": [*rng.random(30), *rng.random(30) + 10, 100, -200]})
    # Both clusters are barely above the least size, which a sample must therefore lower.
    cut = frame.cluster.cutree(2, method="single", min_size=22)
    by_density = frame.cluster.hdbscan(min_size=22, min_samples=5)
    for source in (frame, frame.cluster.dist()):
        for fit in (cut, by_density):
            assert fit.isna().sum() == 2
            assert pdcluster.stability(source, fit, b=20)["jaccard"].min() > 0.9


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_rows_without_weight_do_not_count(arrests, method):
    weights = np.append(np.linspace(1, 3, 40), np.zeros(10))
    whole = arrests.cluster.stability(3, method, b=10, weights=weights)
    part = arrests[:40].cluster.stability(3, method, b=10, weights=weights[:40])
    pd.testing.assert_frame_equal(whole, part)


def test_what_does_not_go_with_a_fit(arrests):
    fit = arrests.cluster.kmeans(3, scale=True)
    with pytest.raises(TypeError, match="carry no fit"):
        arrests.cluster.stability(fit + 0)
    with pytest.raises(TypeError, match=r"leave out 'method'.*'scale'"):
        arrests.cluster.stability(fit, "ward", scale=False)
    with pytest.raises(ValueError, match="not the values that the labels were fitted on"):
        np.log(arrests).cluster.stability(fit)
