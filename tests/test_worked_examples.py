"""Three standard teaching analyses, with the figures that R gives."""

import numpy as np
import pytest

import pdcluster
from tests.frame_kinds import columns, values
from tests.reference import LOWEST_SUMS_FOR_COUNTRIES


@pytest.mark.parametrize(
    ("method", "sizes", "members"),
    [
        (
            "complete",
            [14, 14, 10, 2, 10],
            {"Alabama": 1, "Alaska": 1, "Arizona": 1, "Arkansas": 2, "Connecticut": 3}
            | {"Florida": 4, "North Carolina": 4, "Hawaii": 5},
        ),
        ("average", [14, 14, 10, 2, 10], {}),
        ("centroid", [14, 14, 20, 1, 1], {"Florida": 4, "North Carolina": 5, "Hawaii": 3}),
        ("centroid.D2", [14, 14, 10, 2, 10], {}),
    ],
)
def test_states(make, arrests, method, sizes, members):
    labels = values(pdcluster.hclust(make(arrests), method).cutree(5))
    assert np.bincount(labels)[1:].tolist() == sizes
    assert members.items() <= dict(zip(arrests.index, labels, strict=True)).items()


def test_average_and_complete_agree_on_the_states(arrests):
    assert arrests.cluster.cutree(5, method="average").equals(arrests.cluster.cutree(5))


def test_colleges_from_the_rows_that_r_starts_from(make, college):
    scaled = pdcluster.scale(make(college))
    start = make(college.cluster.scale().iloc[[414, 462, 178, 525]])
    fit = pdcluster.kmeans(scaled, 4, init=start, algorithm="Hartigan-Wong")
    assert fit.iterations == 4
    assert values(fit.sizes) == [77, 93, 334, 273]
    assert fit.tot_withinss == pytest.approx(7433.882, abs=5e-4)
    assert fit.r2 == pytest.approx(0.4364856, abs=5e-8)
    assert columns(fit.centers)["Apps"] == pytest.approx(
        [0.5398184, 1.7914064, -0.3677656, -0.3125754], abs=5e-8
    )
    assert values(fit)[:10] == [3, 3, 3, 1, 3, 4, 4, 4, 4, 3]


@pytest.mark.parametrize("options", [{}, {"nstart": 500, "algorithm": "hartigan-wong"}])
def test_best_clustering_of_the_colleges(college, options):
    fit = college.cluster.kmeans(4, scale=True, **options)
    assert fit.tot_withinss == pytest.approx(7433.694, abs=5e-4)


def test_elbow_of_the_countries(make):
    rows = pdcluster.datasets.gapminder().query("year == 2011").dropna(subset="gdp")
    countries = make({"log_gdp": np.log(rows["gdp"]), "life": rows["life_expectancy"]})
    assert len(countries) == 168
    table = pdcluster.elbow(countries, range(2, 13), nstart=30, scale=True)
    assert columns(table)["tot_withinss"] == pytest.approx(LOWEST_SUMS_FOR_COUNTRIES, rel=1e-3)
