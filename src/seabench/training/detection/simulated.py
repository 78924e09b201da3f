"""Simulated drone frames as extra training images: whole bodies and boats from every side."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from seabench.core.errors import InputError, examples
from seabench.core.parallel import thread_map
from seabench.core.progress import progress
from seabench.formats.io.images import write_image
from seabench.scenes.builders import DRONE_CLASSES
from seabench.simulate import drone_scene
from seabench.training.detection.pool import IGNORE, TrainingImage

_SIZE = (1920, 1080)
#: Seeds from here on, so that the scenes which people simulate for tests are not trained on.
_FIRST_SEED = 1_000_000
#: A simulated object is drawn this often, against a real one of an equally large group.
_WEIGHT = 0.3


def simulated_images(count: int, classes: Sequence[str], folder: Path) -> list[TrainingImage]:
    """Renders `count` frames into `folder`. Objects of other classes become ignore regions."""
    labels = {key: classes.index(name) for key, name in DRONE_CLASSES.items() if name in classes}
    if not labels:
        raise InputError(
            f"--simulated draws {examples(DRONE_CLASSES.values())}, and the labels have none of "
            "these classes; leave it out"
        )

    def render(number: int) -> TrainingImage:
        rng = np.random.default_rng(number)
        pitch = rng.uniform(8, 40) if number % 2 else rng.uniform(40, 90)
        scene = drone_scene(
            _FIRST_SEED + number,
            size=_SIZE,
            frames=1,
            swimmers=7,
            boats=3,
            buoys=3,
            jetskis=1,
            rafts=1,
            altitude=rng.uniform(22, 55) * np.sin(np.radians(pitch)),
            pitch=pitch,
        )
        path = folder / f"{number}.jpg"
        write_image(path, scene.render(0))
        boxes = scene.labels_at(0)
        label = np.array([labels.get(key, IGNORE) for key in boxes.label.tolist()], dtype=np.int64)
        return TrainingImage(path, _SIZE, replace(boxes, label=label), "simulated", weight=_WEIGHT)

    return list(progress(thread_map(render, range(count)), "Simulating", count))
