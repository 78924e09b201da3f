import pytest

torch = pytest.importorskip("torch")

from seabench import InputError, SeabenchError  # noqa: E402
from seabench.runtime.session import ModelCard, Session  # noqa: E402
from seabench.training.backbones import create_backbone  # noqa: E402
from seabench.training.export import export_onnx  # noqa: E402

CARD = ModelCard(kind="segmenter", classes=("a", "b"), training_data="noise", command="by hand")


def test_export_has_a_card_free_axes_small_weights_and_no_source_paths(tmp_path):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Conv2d(64, 64, 3), torch.nn.BatchNorm2d(64))
    path = tmp_path / "model.onnx"
    export_onnx(
        network,
        (torch.rand(1, 64, 8, 9),),
        path,
        CARD,
        dynamic={"image": {2: "height", 3: "width"}},
        checks=[(torch.rand(1, 64, 12, 5),)],
        half=True,
    )
    session = Session(path)
    assert session.card == CARD
    assert session.inputs[0].shape == (1, 64, None, None)
    assert path.stat().st_size < 2.1 * 64 * 64 * 9
    assert b".py" not in path.read_bytes()


def test_an_export_that_differs_is_not_kept(tmp_path):
    class Branching(torch.nn.Module):
        def forward(self, x):
            return x * 2 if x.sum() > 0 else x * 3

    one, path = torch.ones(2), tmp_path / "model.onnx"
    with pytest.raises(SeabenchError, match="differs from PyTorch"):
        export_onnx(Branching(), (one,), path, CARD, checks=[(-one,)], traced=True)
    assert list(tmp_path.iterdir()) == []


def test_backbone_weights_come_from_a_file(tmp_path):
    saved = create_backbone("test_resnet", "none").state_dict()
    torch.save(saved, tmp_path / "weights.pth")
    loaded = create_backbone("test_resnet", str(tmp_path / "weights.pth")).state_dict()
    assert all(torch.equal(saved[name], loaded[name]) for name in saved)
    with pytest.raises(InputError, match="no such file"):
        create_backbone("test_resnet", str(tmp_path / "absent.pth"))
    with pytest.raises(InputError, match="check the name"):
        create_backbone("no_such_network", "none")
