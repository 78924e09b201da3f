import pytest

from tests.boat.painted import paint_reader


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    return paint_reader(tmp_path_factory.mktemp("models") / "reader.onnx")
