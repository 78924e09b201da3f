"""Between the network's runs, vessels are followed by their pixels."""

import numpy as np

from seabench.core.boxes import Boxes
from seabench.inference.vessels import VideoVessels


class BrightThings:
    runs = 0

    def detect(self, image, edge):
        self.runs += 1
        places = np.argwhere(image[..., 0] == 255)[:, ::-1]
        return Boxes.from_xywh([[*places.min(axis=0), 12, 6]] if len(places) else ())


def watched(corners):
    """The boxes' corners in each frame of a 30 fps video, and the number of the network's runs."""
    detector = BrightThings()
    vessels, found = VideoVessels(detector), []
    for index, corner in enumerate(corners):
        image = np.full((360, 640, 3), 80, np.uint8)
        if corner:
            x, y = corner
            image[y : y + 6, x : x + 12] = 255
        found.append(vessels.detect(image, np.zeros(640), index / 30).xywh[:, :2].tolist())
    return found, detector.runs


def test_a_slow_vessel_is_in_its_place_in_every_frame_with_a_third_of_the_runs():
    corners = [[100 + 2 * index, 200 - index] for index in range(12)]
    assert watched(corners) == ([[corner] for corner in corners], 4)


def test_a_swing_of_the_camera_runs_the_network_at_once():
    corners = [[100 + 40 * index, 200] for index in range(6)]
    assert watched(corners) == ([[corner] for corner in corners], 6)


def test_a_vessel_that_has_gone_is_not_reported_and_a_new_one_waits_a_tenth_of_a_second():
    found, _ = watched([[100, 200], None, [300, 50], [300, 50], [300, 50]])
    assert found == [[[100, 200]], [], [], [], [[300, 50]]]
