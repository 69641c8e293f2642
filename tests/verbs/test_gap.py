import numpy as np
import pytest

import pdcluster
from tests.reference import dataset, r_answers


def gap(name, **options):
    table = dataset(name).cluster.gap(5, **options)
    return table[["log_w", "expected_log_w", "se"]].to_numpy().T


@pytest.mark.parametrize("reference", ["pca", "box"])
@pytest.mark.parametrize("name", ["iris", "ruspini", "usarrests"])
def test_equals_clusgap_within_sampling_error(name, reference):
    expected = r_answers("gap")[name][reference]
    log_w, expected_log_w, se = gap(name, b=100, reference=reference)
    np.testing.assert_allclose(log_w, expected["log_w"], rtol=1e-10)
    error_of_the_difference = se * np.sqrt(1 / 100 + 1 / 400)
    assert (abs(expected_log_w - expected["expected_log_w"]) < 4 * error_of_the_difference).all()
    np.testing.assert_allclose(se, expected["se"], rtol=0.3)


def test_one_thread_equals_two():
    results = []
    for threads in (1, 2):
        with pdcluster.config(threads=threads):
            results.append(gap("iris", b=5))
    np.testing.assert_array_equal(*results)
