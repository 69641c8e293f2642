import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def own_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")
