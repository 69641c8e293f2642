"""New rows in other units are noticed, and ordinary ones are not."""

import numpy as np
import pandas as pd
import pytest

import pdcluster


def month(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "spend": rng.lognormal(4, 2, rows).round(2),
            "days": rng.exponential(90, rows).round(),
            "orders": rng.poisson(2, rows),
        }
    )


@pytest.fixture(scope="module")
def fit():
    return month(5000, 0).cluster.kmeans(4, scale=True, log="spend")


@pytest.mark.parametrize(("name", "factor"), [("spend", 100), ("spend", 0.001), ("days", 1 / 30)])
def test_other_units_within_the_fitted_range(make, fit, name, factor):
    new = month(200, 1)
    with pytest.warns(UserWarning, match=f"in column '{name}': .*Check the units"):
        fit.predict(make(new.assign(**{name: new[name] * factor})))


@pytest.mark.parametrize("rows", [1, 10, 30, 1000])
def test_ordinary_batches_are_silent(fit, rows):
    for seed in range(1, 30):
        assert len(fit.predict(month(rows, seed))) == rows


def test_one_clusters_rows_and_the_top_spenders_are_silent(fit):
    old = month(5000, 0)
    for rows in (*(old[fit == label] for label in range(1, 5)), old.nlargest(250, "spend")):
        assert fit.predict(rows).equals(fit[rows.index])


@pytest.mark.parametrize("method", [pdcluster.kmeans, pdcluster.cutree])
def test_raw_shares_given_to_a_fit_on_a_scaled_frame(make, method):
    rng = np.random.default_rng(0)
    raw = pd.DataFrame(
        rng.beta(2, 5, (90, 3)) / 2 + (np.arange(90) % 3 > 0)[:, None] / 2, columns=list("xyz")
    )
    scaled = raw.cluster.scale()
    fit = method(make(scaled), 2)
    with pytest.raises(ValueError, match="scale=True"):
        fit.predict(make(raw))
    assert len(fit.predict(make(scaled[scaled["x"] > 0]))) == 60


def test_one_extreme_row_is_only_a_warning(arrests):
    scaled = arrests.cluster.scale()
    with pytest.warns(UserWarning, match="far outside"):
        scaled.cluster.kmeans(3).predict(scaled.head(1).assign(Rape=9.0))
    with pytest.raises(ValueError, match="scale=True"):
        scaled.cluster.kmeans(3).predict(arrests.head(1))
