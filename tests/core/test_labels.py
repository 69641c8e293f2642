import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pdcluster.core.labels import appearance_order


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([1, 50, 70_000])), max_size=6))
def test_appearance_order_finds_late_labels_and_puts_absent_ones_last(runs):
    labels = np.repeat(*np.array(runs, np.int64).reshape(-1, 2).T)
    assert appearance_order(labels, 6).tolist() == pd.unique(np.append(labels, range(6))).tolist()
