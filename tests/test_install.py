"""What `pip install` gives."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np

from seabench.formats.io.images import write_image

ROOT = Path(__file__).resolve().parents[1]


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    source = ROOT / "src"
    wanted = {
        path.relative_to(source).as_posix()
        for path in source.glob("seabench/**/*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "seabench", "--help"]
    run = subprocess.run(command, check=True, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "score" in run.stdout
    assert not loaded & {"numpy", "cv2", "django", "torch", "pydantic"}


def test_the_shell_completes_task_names():
    asking = {
        "_SEABENCH_COMPLETE": "complete_bash",
        "COMP_WORDS": "seabench score usv",
        "COMP_CWORD": "2",
    }
    command = [sys.executable, "-m", "seabench"]
    run = subprocess.run(command, env=os.environ | asking, capture_output=True, text=True)
    assert run.stdout.split() == ["usv-det", "usv-distance", "usv-seg"]


def test_only_extras_bring_onnx_runtime_and_its_lack_is_one_line(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert not [name for name in project["dependencies"] if name.startswith("onnx")]
    write_image(tmp_path / "a.png", np.zeros((64, 64, 3), np.uint8))
    without = "import sys; sys.modules['onnxruntime'] = None; from seabench.cli import main; main()"
    for command in ("detect", "segment", "watch"):
        words = [sys.executable, "-c", without, command, tmp_path / "a.png", "-o", tmp_path / "out"]
        run = subprocess.run(words, capture_output=True, text=True)
        assert (run.returncode, run.stderr.count("\n")) == (1, 1), run.stderr
        assert 'pip install ".[cpu]"' in run.stderr
