import pytest
from hypothesis import settings
from support import REPOSITORY, copy_course

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def core_course(tmp_path_factory):
    """The instructor's side of the three core exercises. Shared: copy it before changing it."""
    core = ["perceptron_update", "boolean_gates", "mlp_backprop"]
    return copy_course(REPOSITORY, tmp_path_factory.mktemp("core"), core)
