import hypothesis
import pytest

import pdcluster
from tests.frame_kinds import KINDS, FrameKind

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(params=KINDS)
def make(request):
    """Builds a frame of each kind in turn."""
    return FrameKind(request.param)


@pytest.fixture
def arrests():
    return pdcluster.datasets.usarrests()


@pytest.fixture
def college():
    return pdcluster.datasets.college()
