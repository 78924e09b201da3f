"""From a frame's mask to its record: tracked obstacles, their ranges, and the alert."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from seabench.core.arrays import Array, Floats
from seabench.core.boxes import Boxes
from seabench.core.camera import View
from seabench.core.geodesy import offset
from seabench.formats.frames import Frame
from seabench.formats.mods.listing import CLASSES
from seabench.formats.telemetry.nmea import OwnShip
from seabench.inference.hull import HullFinder
from seabench.inference.mask_repair import GlitterFilter
from seabench.inference.segmenter import clear_housing
from seabench.inference.vessels import VesselDetector, VideoVessels
from seabench.pipelines.boat.approach import Approaches
from seabench.pipelines.boat.attitude import Attitude, WaterAttitude
from seabench.pipelines.boat.entry import BoatDetector, find_obstacles
from seabench.pipelines.boat.geometry import Rig, free_distance, nearest_point, rounded
from seabench.pipelines.boat.record import FrameRecord, Obstacle
from seabench.trackers.tracker import Tracker

_EDGE_POINTS = 64
_GLITTER_FRAMES = 2
_MIN_CONTRAST = 3.0  # grey levels of standard deviation
#: Without an IMU, even the farthest water may end at this many times the danger zone's radius.
_NEAREST_SHORE = 2


@dataclass(frozen=True)
class Assessment:
    """A frame's record, with the likeliest view and the obstacles as found before tracking."""

    frame: Frame
    record: FrameRecord
    view: View
    found: Boxes


class Assessor:
    """Takes the frames of one video in order. The arguments are those of `watch_boat`."""

    def __init__(
        self,
        rig: Rig,
        zone: float,
        tracker: Tracker,
        detector: BoatDetector | None,
        housing: Array | None,
        camera_yaw: float,
    ) -> None:
        self._rig, self._zone, self._tracker = rig, zone, tracker
        self._detector, self._housing, self._camera_yaw = detector, housing, camera_yaw
        self._vessels = VideoVessels(detector) if isinstance(detector, VesselDetector) else None
        self._hull = HullFinder()
        self._without_glitter = GlitterFilter(_GLITTER_FRAMES)
        self._from_water = WaterAttitude(rig, _NEAREST_SHORE * zone)
        self._approaches = Approaches(rig.height or 1.0)

    def assess(self, frame: Frame, labels: Array, own_ship: OwnShip | None) -> Assessment:
        housing = self._housing
        if housing is None and (housing := self._hull.update(frame.image, labels)) is not None:
            clear_housing(labels, housing)
        labels = self._without_glitter(labels)
        vessels = partial(self._vessels.detect, time=frame.time) if self._vessels else None
        found, edge = find_obstacles(frame.image, labels, self._detector, housing, vessels)
        logged = self._rig.view_from_imu(frame.pose)
        attitude = Attitude(logged) if logged else self._from_water.update(labels, frame.time)
        view, scale = attitude.likely, self._rig.scale(labels)
        # A covered lens, night or thick fog must not read as clear water.
        blind = bool(frame.image[::16, ::16].std(axis=(0, 1)).max() < _MIN_CONTRAST)
        ranged = self._rig.gives_range and not blind

        obstacles = self._obstacles(self._tracker.update(found, frame.time), attitude, ranged)
        if own_ship and own_ship.heading is not None:
            for obstacle in obstacles:
                self._add_approach(obstacle, frame.time, own_ship.heading, own_ship)
        free = free_distance(view, attitude.plausible, labels, scale) if ranged else None
        ranges = [each.min_range for each in obstacles] + [each.min_range for each in free or ()]
        nearest = min((metres for metres in ranges if metres is not None), default=None)
        columns = np.linspace(0, len(edge) - 1, _EDGE_POINTS).astype(int)
        record = FrameRecord(
            frame=frame.index,
            time=round(frame.time, 3),
            attitude="imu" if logged else "water",
            roll=round(view.roll, 2),
            pitch=round(view.pitch, 2),
            blind=blind,
            alert=(nearest is not None and nearest <= self._zone) if ranged else None,
            nearest=nearest,
            obstacles=obstacles,
            free_distance=free,
            water_edge=(np.column_stack([columns + 0.5, edge[columns]]) * scale).round(1).tolist(),
            own_ship=own_ship,
        )
        return Assessment(frame, record, view, found)

    def _obstacles(self, tracked: Boxes, attitude: Attitude, ranged: bool) -> list[Obstacle]:
        bearings, ranges = nearest_point(attitude.likely, tracked.xywh)
        others = [nearest_point(view, tracked.xywh)[1] for view in attitude.plausible]
        least: Floats = np.fmin.reduce([ranges, *others])
        return [
            Obstacle(
                int(tracked.track[row]),
                CLASSES[tracked.label[row]],
                tuple(tracked.xywh[row].round(1).tolist()),
                round(float(bearings[row]), 1),
                rounded(ranges[row]) if ranged else None,
                bool(least[row] <= self._zone) if ranged else None,
                rounded(least[row]) if ranged else None,
            )
            for row in range(len(tracked))
        ]

    def _add_approach(
        self, obstacle: Obstacle, time: float, heading: float, own_ship: OwnShip
    ) -> None:
        if (metres := obstacle.range) is None:
            return
        bearing = heading + self._camera_yaw + obstacle.bearing
        east_north = (
            metres * math.sin(math.radians(bearing)),
            metres * math.cos(math.radians(bearing)),
        )
        place = offset(own_ship.latitude, own_ship.longitude, east_north)[0]
        obstacle.latitude, obstacle.longitude = place.round(7).tolist()
        approach = self._approaches.update(obstacle.track, time, bearing, metres, own_ship.velocity)
        if approach is not None:
            # The track is that of the box's middle, and its side passes nearer.
            half_width = obstacle.bbox[2] / 2 / self._rig.camera.fx * metres
            cpa, seconds = approach
            obstacle.cpa = round(max(cpa - half_width, 0.0) if seconds else metres, 1)
            obstacle.tcpa = round(seconds, 1)
