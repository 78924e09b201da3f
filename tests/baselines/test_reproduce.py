"""`seabench reproduce`."""

import json

import pytest

from seabench.baselines.downloads import find_downloads
from seabench.baselines.papers import read_papers
from seabench.formats.io.files import absolute
from tests.baselines.squares import write_download

SHORT = ("--steps", 1, "--batch-size", 2, "--crop", 64, "--weights", "none")


def test_every_row_has_a_method_and_a_figure_for_each_column():
    papers = read_papers()
    assert {name for table in papers.tables for name in table.rows} == set(papers.methods)
    for table in papers.tables:
        assert {len(figures) for _, figures in table.rows.values()} <= {0, len(table.columns)}


def test_the_shared_data_sets_are_found(data):
    found, warnings = find_downloads([data / "seadronessee", data / "mods-synthetic"])
    assert list(found) == ["detection", "obstacles"]
    assert found["detection"].frames == absolute(data / "seadronessee/sample/images").resolve()
    assert "MaSTr1325" in warnings[0]
    assert "segmentation" in find_downloads([data / "mods-synthetic", data / "mastr1325"])[0]


def test_a_run_writes_the_tables_and_goes_on_where_it_stopped(cli, tmp_path):
    download, out = write_download(tmp_path / "Sea Drones", ending=""), tmp_path / "out"
    only = ("--only", "centres", "--only", "pitch-*")
    run = cli("reproduce", download, "-o", out, *SHORT, *only)
    assert run.code == 1  # the images have no pitch to train experts on
    assert "pitch-experts failed" in run.err
    ours = json.loads((out / "centres" / "score.json").read_text())["metrics"]["ap"]
    rows = (out / "tables" / "macvi-4-detection.csv").read_text("utf-8-sig").splitlines()
    assert rows[1].startswith(f"seabench's detector,here,{ours}")
    pitch = (out / "tables" / "seadronessee-6-pitch.csv").read_text("utf-8-sig")
    assert "Pitch experts,published,42.0,35.5" in pitch
    assert "Pitch experts,failed,,," in pitch

    again = cli("reproduce", download, "-o", out, *SHORT, "--only", "centres")
    assert (again.code, "$ seabench" in again.err) == (0, False)
    other = cli("reproduce", download, "-o", out, "--steps", 2)
    assert (other.code, "was begun with the schedule" in other.err) == (2, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [(("--only", "yolo"), "the methods are fairmot-dla34"), (("-o", "."), "not an empty folder")],
)
def test_mistakes_are_named_before_any_work(cli, tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(write_download(tmp_path))
    run = cli("reproduce", ".", *options)
    assert (run.code, words in run.err) == (2, True), run.err
    assert "unpacked download" in cli("reproduce", "images").err
