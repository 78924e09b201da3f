import shutil

import pytest

from tests.mods.corner_scenes import write_scenes


@pytest.fixture(scope="session")
def sample(data):
    return data / "mods-synthetic"


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Sixteen small frames. Copy it before changing it."""
    return write_scenes(tmp_path_factory.mktemp("small"), seed=4, frames=2, size=(320, 240))


@pytest.fixture
def own(small, tmp_path):
    return shutil.copytree(small, tmp_path / "mes données")
