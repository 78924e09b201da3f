"""Challenge files and uploads for tests."""

from pathlib import Path

STATED = {
    "method": "Net",
    "fps": "25",
    "hardware": "A GPU",
    "training_data": "SeaDronesSee",
    "pretraining_data": "none",
    "uses_metadata": "False",
}
BOARD = "cup/main/uav-det"
HIDDEN = 'scores = "hidden"\ncloses = 2999-01-01'
SPLIT = 'scores = "split"\ncloses = 2999-01-01'


def write_challenge(folder, labels, *, top="", phase="", task=""):
    """`labels` maps task names to paths; the other arguments are further lines of TOML."""
    tasks = "".join(f"[[tasks]]\ntask = '{t}'\nlabels = '{p}'\n{task}\n" for t, p in labels.items())
    path = Path(folder, "cup.toml")
    path.write_text(f"name = 'cup'\n{top}\n[[phases]]\nname = 'main'\n{phase}\n{tasks}")
    return path
