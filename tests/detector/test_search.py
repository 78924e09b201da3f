from dataclasses import replace

import numpy as np
import pytest

from seabench.core.boxes import Boxes
from seabench.core.camera import Camera, View
from seabench.core.errors import InputError
from seabench.core.pose import Pose
from seabench.formats.io.images import read_image
from seabench.inference.detector import Detector, Settings
from seabench.inference.fusion import discount_parts, join_tiles
from seabench.inference.geometry import scale_for, sky_rows
from seabench.inference.water import WaterMapper
from seabench.inference.weighted_fusion import fuse
from tests.detector.painted import assert_one_box_each, paint, rectangle_finder


def detect(image, network=None, pose=None, hints=None, focal=None, **settings):
    detector = Detector(network or rectangle_finder(), settings=Settings(**settings))
    return detector.detect(image, pose, hints, focal)


@pytest.mark.parametrize("search", ["guided", "whole", "tiles"])
@pytest.mark.parametrize("fixed", [False, True])
def test_exactly_one_object_gives_one_box_and_none_gives_none(search, fixed):
    network = rectangle_finder(frame=(640, 640), fixed=fixed)
    boat = (600, 400, 120, 90)
    assert_one_box_each(detect(paint(1500, 900, boat), network, search=search), [boat])
    assert len(detect(paint(1500, 900), network, search=search)) == 0


@pytest.mark.parametrize("seed", range(12))
def test_a_boat_cut_by_tile_borders_with_a_small_boat_in_front_gives_one_box_each(seed):
    rng = np.random.default_rng(seed)
    x, y, w, h = rng.integers((0, 0, 200, 150), (500, 300, 700, 500)).tolist()
    boats = [(x, y, w, h), (x + int(rng.integers(5, w - 45)), y + h - 25, 40, 40)]
    found = detect(paint(1300, 900, *boats), search="tiles", tile=320)
    assert_one_box_each(found, boats)


def test_pieces_that_no_tile_saw_whole_are_joined():
    tiles = np.array([[0, 0, 100, 100], [80, 0, 100, 100], [160, 0, 100, 100.0]])
    pieces = Boxes.from_xyxy(
        [[50, 20, 100, 60], [80, 21, 180, 60], [160, 20, 200, 61]], frame=[0, 1, 2]
    )
    assert join_tiles(pieces, tiles, np.ones(3, bool)).xyxy.tolist() == [[50, 20, 200, 61]]


@pytest.mark.parametrize("fixed", [False, True])
def test_crop_refinement_makes_small_boxes_exact_even_at_the_edges(fixed):
    swimmers = [(0, 0, 14, 13), (1001, 502, 13, 17), (1030, 510, 16, 14), (3826, 2146, 14, 14)]
    network = rectangle_finder(frame=(1280, 736), fixed=fixed)
    assert_one_box_each(detect(paint(3840, 2160, *swimmers), network), swimmers, 0.95)


def test_a_live_track_is_found_although_the_first_pass_misses_it():
    swimmer = (2000, 1000, 11, 11)
    image, network = paint(3840, 2160, swimmer), rectangle_finder(least=50)
    assert len(detect(image, network)) == 0
    assert_one_box_each(detect(image, network, hints=[(2010, 990, 12, 12)]), [swimmer])


def test_enlarging_refines_above_the_images_own_resolution():
    swimmer = (300, 200, 9, 9)
    image, network = paint(640, 480, swimmer), rectangle_finder(least=200)
    assert len(detect(image, network, hints=[swimmer])) == 0
    assert_one_box_each(detect(image, network, hints=[swimmer], enlarge=True), [swimmer])


def test_a_part_is_marked_down_but_an_equally_sure_small_boat_is_not():
    xywh = [[0, 0, 300, 200], [50, 50, 30, 30], [200, 150, 40, 40], [400, 0, 30, 30]]
    boxes = discount_parts(Boxes.from_xywh(xywh, score=[0.9, 0.45, 0.88, 0.45]))
    assert boxes.score == pytest.approx([0.9, 0.11, 0.84, 0.45], abs=0.01)


def test_an_object_too_large_for_the_first_pass_is_taken_from_a_wider_one():
    whole = rectangle_finder()

    def short_sighted(image, threshold, pose):
        boxes = whole.find(image, threshold, pose)
        return replace(boxes, xywh=np.minimum(boxes.xywh, (9999, 9999, 200, 200)))

    boat = (300, 120, 540, 420)
    found = detect(paint(1280, 720, boat), replace(whole, find=short_sighted))
    assert_one_box_each(found[:1], [boat])


def test_flips_scales_and_models_agree_on_one_box():
    boats = [(100, 50, 80, 60), (900, 500, 70, 90)]
    image = paint(1200, 700, *boats)
    networks = [rectangle_finder(), rectangle_finder(frame=(640, 640), fixed=True)]
    found = detect(image, networks, flip=True, scales=(0.7, 1.0, 1.4))
    assert_one_box_each(found, boats, 0.9)
    assert found.score == pytest.approx(0.9)


def test_fusion_weighs_by_score_and_marks_down_what_one_model_alone_saw():
    a = Boxes.from_xywh([[0, 0, 10, 10], [50, 50, 10, 10]], score=[0.9, 0.8], label=[1, 0])
    b = Boxes.from_xywh([[2, 0, 10, 10]], score=0.3, label=2)
    fused = fuse([a, b])
    assert fused.xywh == pytest.approx(np.array([[0.5, 0, 10, 10], [50, 50, 10, 10]]))
    assert fused.score == pytest.approx([0.6, 0.4])
    assert fused.label.tolist() == [1, 0]


def test_the_sky_is_skipped_only_when_the_pose_says_where_it_is():
    cloud, boat = (600, 20, 80, 60), (500, 400, 100, 60)
    image, level = paint(1280, 720, cloud, boat), Pose(altitude=30, pitch=0)
    assert_one_box_each(detect(image, pose=level, focal=1000), [boat])
    assert len(detect(image, pose=level)) == 2
    assert len(detect(image, pose=level, focal=1000, geometry=False)) == 2


@pytest.mark.parametrize("pitch", [-20, 0, 5, 15, 40, 90, 120])
@pytest.mark.parametrize("roll", [-15, 0, 10])
def test_no_water_is_taken_for_sky(pitch, roll):
    camera = Camera.pinhole(3840, 2160, 3000)
    rows = sky_rows(camera, Pose(pitch=pitch, roll=roll))
    water = View(camera, 50, pitch, roll=roll).to_water([(0, rows), (3840, rows)])
    assert rows == 0 or np.isnan(water).all()


def test_the_scale_follows_the_altitude():
    camera = Camera.pinhole(3840, 2160, 3000)
    low, middle, high = (
        scale_for(camera, Pose(altitude=a, pitch=90), 1 / 3) for a in (10, 120, 260)
    )
    assert low < middle == 1 / 3 < high
    assert scale_for(camera, Pose(), 1 / 3) == 1 / 3


@pytest.mark.parametrize("shape", [(1, 1), (5, 4000), (3000, 7), (95, 97)])
@pytest.mark.parametrize("search", ["guided", "tiles"])
def test_odd_sizes(shape, search):
    found = detect(paint(*shape, (0, 0, 5, 5)), search=search, enlarge=True)
    assert len(found) == 1


def test_bad_images_and_settings_are_explained():
    with pytest.raises(InputError, match="give uint8"):
        detect(np.zeros((9, 9, 3), np.float32))
    with pytest.raises(InputError, match="give uint8"):
        detect(None)
    with pytest.raises(InputError, match="overlap must be"):
        Settings(overlap=1)


@pytest.mark.parametrize("search", ["guided", "whole", "tiles"])
def test_boxes_on_land_are_dropped_but_not_those_at_the_waters_edge(search):
    water = np.zeros((16, 28))
    water[:, 14:] = 0.9  # from x = 640 on
    inland, on_the_bank, afloat = (200, 300, 20, 20), (590, 100, 20, 20), (900, 500, 20, 20)
    image = paint(1280, 720, inland, on_the_bank, afloat)
    detector = Detector(rectangle_finder(), settings=Settings(search=search))
    assert len(detector.detect(image)) == 3
    detector.find_water = lambda image: water
    found = detector.detect(image, hints=[inland])
    assert_one_box_each(found, [on_the_bank, afloat])
    assert found.score == pytest.approx(0.9)


@pytest.mark.parametrize("colour", [(120, 0, 0), (24, 20, 20), (60, 110, 130), (250, 245, 245)])
def test_a_featureless_image_is_water(colour):
    assert WaterMapper()(np.full((360, 640, 3), colour, np.uint8)).min() == 1


def test_dark_smooth_ground_is_not_water(data):
    detector = Detector(settings=Settings(threshold=0.3))
    for path in sorted((data / "drone-land/images").glob("site*")):
        land = read_image(path)
        assert detector.find_water(land).max() < 1
        assert len(detector.detect(land)) == 0


def test_black_water_under_a_quay_is_water(data):
    water = WaterMapper()(read_image(data / "inland-water/tampere/images/dock_image_176.jpg"))
    assert water[-4:, -5:].max() == 1


def test_a_grey_image_is_not_filtered(data):
    land = read_image(data / "drone-land/images/site-IMG_9354.jpg")
    assert WaterMapper()(land).mean() < 0.2
    assert WaterMapper()(land[..., [1, 1, 1]]).min() == 1


def test_the_default_water_model_finds_the_quay_of_a_harbour_that_it_never_saw(data):
    water = WaterMapper()(read_image(data / "drone-swimmers/images/harbour-2277.jpg"))
    assert water[4:, 2:10].min() > 0.5
    assert water[:, -2:].mean() < 0.4
