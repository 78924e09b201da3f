"""One frame of a clip with everything that is known about it drawn on."""

import numpy as np

from seabench.core.arrays import Array
from seabench.core.boxes import Boxes
from seabench.report.footage.clip import IGNORED, PLAIN, RIGHT, WRONG, Clip, Marks
from seabench.report.overlay import AMBER, CYAN, GREEN, GREY, RED, Canvas, Colour

_TRAIL_FRAMES = 45
#: An identity switch stays marked this long, so that it can be seen in a video.
_SWITCH_FRAMES = 15
_SMALLEST_CAPTIONED = 240
_TRUTH = {PLAIN: GREEN, RIGHT: GREEN, WRONG: RED, IGNORED: GREY}
_PREDICTED = {PLAIN: CYAN, RIGHT: CYAN, WRONG: AMBER, IGNORED: GREY}


def paint(clip: Clip, frame: int, image: Array, width: int | None, insets: bool) -> Array:
    """Draws on `image` itself unless `width` scales it down."""
    truth, predicted = (marks.between(frame, frame) for marks in (clip.truth, clip.predicted))
    truth_inks = [_TRUTH[state] for state in truth.state.tolist()]
    predicted_inks = [_PREDICTED[state] for state in predicted.state.tolist()]
    canvas = Canvas(image, width)
    clip.tint(canvas, frame)
    clip.outline(canvas, frame)
    canvas.reserve(predicted.boxes)
    if insets:
        # What was found needs no second inset for its prediction.
        lone = np.flatnonzero(np.isin(predicted.state, (PLAIN, WRONG)))
        shown = Boxes.concat([truth.boxes, predicted.boxes[lone]])
        canvas.insets(shown, truth_inks + [predicted_inks[row] for row in lone])
    if min(canvas.image.shape[:2]) >= _SMALLEST_CAPTIONED:
        legend = _legend(clip)
        canvas.telemetry(clip.pose(frame), [clip.title(frame)])
        canvas.caption(list(legend), list(legend.values()))
    has_entry = clip.material.entry is not None
    if clip.filmed:
        followed = clip.predicted if has_entry else clip.truth
        _trails(canvas, followed.between(frame - _TRAIL_FRAMES, frame), frame)
    # A label that was found is named by its prediction.
    names = np.where(truth.state == RIGHT, "", _texts(clip, truth)).tolist()
    canvas.boxes(truth.boxes, truth_inks, names, below=has_entry)
    switched = {track for at, track in clip.switches if 0 <= frame - at < _SWITCH_FRAMES}
    texts = [
        f"{text} switched" if track in switched else text
        for text, track in zip(_texts(clip, predicted), predicted.boxes.track.tolist(), strict=True)
    ]
    canvas.boxes(predicted.boxes, predicted_inks, texts)
    return canvas.image


def _legend(clip: Clip) -> dict[str, Colour]:
    judged = clip.material.records is not None
    entries = [
        ("label", GREEN, clip.material.truth is not None),
        ("missed", RED, judged),
        ("prediction", CYAN, clip.material.entry is not None),
        ("false alarm", AMBER, judged),
    ]
    return {name: ink for name, ink, shown in entries if shown} | clip.legend()


def _texts(clip: Clip, marks: Marks) -> list[str]:
    boxes = marks.boxes
    if clip.filmed:
        return [str(track) for track in boxes.track.tolist()]
    return [
        clip.classes.get(label, "") + (f" {score:.2f}" if score != 1 else "")
        for label, score in zip(boxes.label.tolist(), boxes.score.tolist(), strict=True)
    ]


def _trails(canvas: Canvas, recent: Marks, frame: int) -> None:
    boxes = recent.boxes[recent.state != IGNORED]
    canvas.trails(boxes[np.isin(boxes.track, boxes.track[boxes.frame == frame])])
