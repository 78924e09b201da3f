"""The boat's own hull is found in its video, and nothing else is taken for it."""

import cv2
import numpy as np
import pytest

from seabench.formats.io.images import read_image
from seabench.inference.hull import HullFinder
from seabench.inference.segmenter import Segmenter, fitted
from tests.boat.painted import OBSTACLE, harbour, paint

SIZE = (320, 240)
BOW = [(100, 240), (160, 180), (220, 240)]


def polygon(corners):
    return cv2.fillPoly(np.zeros(SIZE[::-1], np.uint8), [np.array(corners)], 1).view(bool)


def frame(index, afloat=(), fixed=(), roll=4.0):
    """An image and its labels. Polygons `afloat` roll with the scene, and `fixed` ones do not."""
    labels = harbour()
    for corners in afloat:
        labels[polygon(corners)] = OBSTACLE
    turn = cv2.getRotationMatrix2D((160, 120), roll * np.sin(index), 1)
    turn[1, 2] += roll * np.cos(0.7 * index)
    labels = cv2.warpAffine(labels, turn, SIZE, flags=0, borderMode=cv2.BORDER_REPLICATE)
    for corners in fixed:
        labels[polygon(corners)] = OBSTACLE
    return paint(labels), labels


def hulls(frames):
    finder = HullFinder()
    found = [finder.update(*each) for each in frames]
    return np.array([np.zeros(SIZE[::-1], bool) if m is None else fitted(m, SIZE) for m in found])


def test_the_bow_is_found_and_a_vessel_that_keeps_its_bearing_is_not_hidden():
    vessel = [(140, 110), (180, 110), (180, 140), (140, 140)]
    found = hulls(frame(index, fixed=[BOW, vessel]) for index in range(40))
    assert found[12:, 205:, 150:170].all() and not found[:, :170].any()


def test_a_vessel_that_touches_the_bow_is_not_hidden():
    vessel = [(120, 110), (200, 110), (200, 195), (120, 195)]
    assert not hulls(frame(index, [vessel], [BOW]) for index in range(40))[:, :170].any()


@pytest.mark.parametrize("roll", [0, 0.5, 1, 2, 4])
def test_a_jetty_at_which_the_boat_lies_is_not_its_hull(roll):
    assert not hulls(frame(index, afloat=[BOW], roll=roll) for index in range(40)).any()


def test_a_wall_alongside_is_not_the_hull():
    wall = [(0, 60), (120, 90), (120, 110), (40, 240), (0, 240)]
    assert not hulls(frame(index, fixed=[wall]) for index in range(40)).any()


def test_what_comes_alongside_later_is_never_the_hull():
    assert not hulls(frame(index, fixed=[BOW] * (index > 15)) for index in range(80)).any()


def test_the_mask_is_dropped_as_soon_as_the_hull_leaves_the_view():
    found = hulls(frame(index, fixed=[BOW] * (index < 20)) for index in range(22))
    assert found[19].any() and not found[20:].any()


def test_a_bow_with_rails_is_found_though_the_camera_moves_against_it():
    rails = [(0, 190), (160, 178), (320, 190), (320, 194), (160, 182), (0, 194)]
    vessel = [(30, 150), (70, 150), (70, 200), (30, 200)]
    found = hulls(frame(n, afloat=[BOW, rails, *[vessel] * (n > 9)]) for n in range(20))
    assert found[5:, 215:, 150:170].all()
    assert not found[10:, 155:170, 40:60].any()


def test_a_rail_whose_mask_breaks_up_is_still_the_boats_but_a_buoy_beside_it_is_not():
    rails = [(0, 190), (160, 178), (320, 190), (320, 194), (160, 182), (0, 194)]
    buoy = [(40, 205), (46, 205), (46, 211), (40, 211)]
    frames = [frame(n, afloat=[BOW, rails, buoy], roll=2.0) for n in range(20)]
    for image, labels in frames[10:]:
        image[:, :120][labels[:, :120] == OBSTACLE] = 255
        labels[150:, 70:100] = labels[150, 85]
    found = hulls(frames)
    for hull, (_, labels) in zip(found[10:], frames[10:], strict=True):
        obstacle = labels[170:, 30:60] == OBSTACLE
        rail = cv2.connectedComponents(obstacle.view(np.uint8))[1] == 1
        assert hull[170:, 30:60][rail].mean() > 0.9
        assert not hull[170:, 30:60][obstacle & ~rail].any()


def test_a_real_bow(data):
    segmenter, finder = Segmenter(threads=1), HullFinder()
    for path in sorted((data / "inland-water/tampere/images").glob("open*"))[:12]:
        image = read_image(path)
        hull = finder.update(image, segmenter.segment(image))
    water = read_image(path.parents[1] / "water" / f"{path.stem}.png", "grey")[120:] > 127
    hull = fitted(hull, image.shape[1::-1])[120:]
    assert hull[~water].mean() > 0.85 and hull[water].mean() < 0.12
