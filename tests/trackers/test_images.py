"""Camera motion and appearance, from images."""

import cv2
import numpy as np
import onnx
import pytest

from seabench import InputError
from seabench.simulate import drone_scene
from seabench.trackers.appearance import Embedder
from seabench.trackers.motion.image_motion import EccMotion, ImageMotion
from seabench.trackers.motion.warp import Warp, warp_points
from seabench.trackers.tracker import Tracker
from tests.trackers.scenes import swimmers

POINTS = np.array([[200.0, 150], [700, 400]])


def texture(seed):
    noise = np.random.default_rng(seed).integers(0, 255, (120, 200), dtype=np.uint8)
    return cv2.resize(noise, (2000, 1200), interpolation=cv2.INTER_CUBIC)


def window(image, x, y):
    return image[300 - y : 840 - y, 500 - x : 1460 - x]


@pytest.mark.parametrize(
    ("kind", "shift"), [(EccMotion, (6, -4)), (ImageMotion, (6, -4)), (ImageMotion, (250, 90))]
)
def test_a_known_shift_is_measured(kind, shift):
    motion, image = kind(), texture(0)
    assert motion.estimate(window(image, 0, 0)) is None
    warp = motion.estimate(window(image, *shift))
    np.testing.assert_allclose(warp_points(warp.matrix, POINTS.T).T, POINTS + shift, atol=1.0)


def test_a_shift_of_real_water_is_measured(data):
    image = cv2.imread(str(min((data / "seadronessee" / "frames-4k").iterdir())))
    motion = ImageMotion()
    motion.estimate(image[200:1280, 400:2320])
    warp = motion.estimate(image[240:1320, 280:2200])
    np.testing.assert_allclose(
        warp_points(warp.matrix, POINTS.T).T - POINTS, [[120, -40]] * 2, atol=2.0
    )


@pytest.mark.parametrize("second", [texture(1), np.zeros((1200, 2000), np.uint8), texture(0)[:9]])
def test_images_with_nothing_in_common_give_no_motion(second):
    motion = ImageMotion()
    motion.estimate(texture(0))
    assert motion.estimate(second) is None


def test_an_image_of_floats_is_refused():
    with pytest.raises(InputError, match="8-bit"):
        ImageMotion().estimate(np.zeros((100, 100)))


def test_a_warp_scales_boxes_about_their_centres():
    warp = Warp(np.diag([2.0, 2.0, 1.0]))
    assert warp.boxes([[10, 20, 4, 6]]).tolist() == [[20, 40, 8, 12]]


def test_the_motion_of_simulated_swings_carries_the_objects():
    scene, motion = drone_scene(3, size=(640, 360), frames=16, swings=1, boats=0), ImageMotion()
    warps = [motion.estimate(image) for image in scene.frames()]
    for index in range(1, len(scene)):
        before, after = scene.labels_at(index - 1), scene.labels_at(index)
        _, old, new = np.intersect1d(before.track, after.track, return_indices=True)
        assert (
            np.median(
                abs(warp_points(warps[index].matrix, before.centre[old].T).T - after.centre[new])
            )
            < 2
        )


def test_the_image_keeps_an_id_through_a_swing_that_no_detection_shows():
    image = texture(0)
    shifts = [0] * 4 + [60 * n for n in range(1, 8)] + [420] * 3
    final = {}
    for sources in (("detections",), ("detections", "image")):
        tracker = Tracker(sources=sources)
        for n, shift in enumerate(shifts):
            # A second swimmer comes into view just where the first one used to be.
            centres = [] if 4 <= n < 11 else [[100 + shift, 200], *[[100, 200]] * (n >= 11)]
            final[sources] = tracker.update(swimmers(centres), frame=window(image, shift, 0))
    assert [boxes.track.tolist() for boxes in final.values()] == [[2, 1], [1, 2]]


def test_the_detections_overrule_an_image_that_drifts():
    image, tracker = texture(0), Tracker()
    still = swimmers([[300, 200], [340, 200], [600, 420]])
    for n in range(10):
        assert tracker.update(still, frame=window(image, 40 * n, 0)).track.tolist() == [1, 2, 3]


def mean_colour_model(path, shape):
    axes = [2, 3] if shape[1] == 3 else [1, 2]
    port, kind = onnx.helper.make_tensor_value_info, onnx.TensorProto.FLOAT
    node = onnx.helper.make_node("ReduceMean", ["crops"], ["vectors"], axes=axes, keepdims=0)
    graph = onnx.helper.make_graph(
        [node], "mean", [port("crops", kind, shape)], [port("vectors", kind, None)]
    )
    opsets = [onnx.helper.make_opsetid("", 13)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


@pytest.mark.parametrize("name", ["deepsort", "strongsort", "sea"])
@pytest.mark.parametrize("shape", [["n", 3, 16, 8], [1, "h", "w", 3]])
def test_appearance_tells_apart_two_that_change_places(tmp_path, name, shape):
    embedder = Embedder(mean_colour_model(tmp_path / "mean.onnx", shape))
    places, final = [[100, 100], [150, 100]], []
    for tracker in (Tracker(name, sources=()), Tracker(name, sources=(), embedder=embedder)):
        for n in range(40):
            image = np.zeros((200, 300, 3), np.uint8)
            image[:, :125, 2 * (n > 35)] = image[:, 125:, 2 * (n <= 35)] = 255
            boxes = swimmers([] if 12 <= n <= 35 else places, side=80.0)
            tracked = tracker.update(boxes, frame=image)
        final.append(tracked.track.tolist())
    assert final == [[1, 2], [2, 1]]


def test_a_model_that_takes_no_crops_is_refused(tmp_path):
    with pytest.raises(InputError, match="no embedder"):
        Embedder(mean_colour_model(tmp_path / "odd.onnx", [1, 5, 8, 8]))


def test_the_shore_gives_the_motion_where_the_water_never_looks_the_same():
    def view(pan, seed):
        image = cv2.GaussianBlur(texture(seed)[::4, ::4], (0, 0), 1)[:, :480]
        image[:90] = texture(0)[:360:4, 4 * pan :: 4][:, :480]
        return image

    motion = ImageMotion()
    motion.estimate(view(0, 1))
    shift = motion.estimate(view(12, 2)).matrix @ (240, 45, 1)
    assert shift[:2] / shift[2] == pytest.approx((228, 45), abs=0.5)
