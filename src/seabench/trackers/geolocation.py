"""Where on the water the tracks are, and who a newcomer is by its place."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from seabench.core.arrays import Floats
from seabench.core.assignment import assign
from seabench.core.camera import Camera, View
from seabench.core.geodesy import offset
from seabench.core.pose import Pose

# Standard deviations usual for a consumer drone.
_GPS_METRES = 2.0
_HEADING = np.radians(3.0)
_PITCH = np.radians(1.0)
_ALTITUDE_METRES = 1.5
_ALTITUDE_SHARE = 0.03  # also stands for the error of the focal length
_TO_95_PERCENT = 2.0

_DRIFT = 1.0  # metres a second that an object out of sight may move
_MEMORY_SECONDS = 600.0


def view_of(camera: Camera, pose: Pose | None) -> View | None:
    """The pose as a view of the water, if it says enough for one."""
    if pose is None or pose.altitude is None or pose.pitch is None:
        return None
    angles = (pose.pitch, pose.heading or 0.0, pose.roll or 0.0)
    usable = pose.altitude > 0 and np.isfinite(pose.altitude + sum(angles))
    return View(camera, pose.altitude, *angles) if usable else None


def has_place(pose: Pose) -> bool:
    if pose.latitude is None or pose.longitude is None or pose.heading is None:
        return False
    return abs(pose.latitude) <= 90 and abs(pose.longitude) <= 360


def error_radius(altitude: float, water: Floats) -> Floats:
    """Metres that hold the true place 95% of the time, for points east and north of the camera."""
    reach = np.hypot(*water.T)
    pitch = _PITCH * (altitude**2 + reach**2) / altitude
    height = reach * np.hypot(_ALTITUDE_METRES / altitude, _ALTITUDE_SHARE)
    return _TO_95_PERCENT * np.sqrt(
        2 * _GPS_METRES**2 + pitch**2 + height**2 + (reach * _HEADING) ** 2
    )


def locate(camera: Camera, pose: Pose, pixels: ArrayLike) -> Floats:
    """Latitude, longitude and error radius in metres of the water seen at (n, 2) pixels.

    Rows are NaN at and above the horizon, and where the pose is incomplete.
    """
    view = view_of(camera, pose)
    if view is None or pose.latitude is None or pose.longitude is None or not has_place(pose):
        return np.full((np.size(pixels) // 2, 3), np.nan)
    water = view.to_water(pixels)
    places = offset(pose.latitude, pose.longitude, water)
    return np.column_stack([places, error_radius(view.altitude, water)])


@dataclass(slots=True)
class Whereabouts:
    """An identity's last known place, in metres east and north of the recording's start."""

    east: float
    north: float
    radius: float
    size: float
    label: int
    time: float


class Register:
    """The last place of every identity, kept long after its track has been given up."""

    def __init__(self) -> None:
        self._known: dict[int, Whereabouts] = {}
        self._seen: dict[int, float] = {}

    def saw(self, identities: list[int], time: float) -> None:
        self._seen.update(dict.fromkeys(identities, time))

    def note(self, identity: int, place: Whereabouts) -> None:
        self._known[identity] = place

    def knows(self, identity: int) -> bool:
        return identity in self._known

    def recognise(self, newcomers: list[Whereabouts], born: list[float]) -> dict[int, int]:
        """For those newcomers that stand where someone was lost before their birth, who it was."""
        now = newcomers[0].time
        self._known = {i: w for i, w in self._known.items() if now - w.time < _MEMORY_SECONDS}
        self._seen = {i: t for i, t in self._seen.items() if now - t < _MEMORY_SECONDS}
        lost = [i for i in self._known if self._seen.get(i, now) < max(born)]
        if not lost:
            return {}
        new = _columns(newcomers)[:, :, None]
        old = _columns([self._known[i] for i in lost])[:, None]
        reach = (new[2] + old[2]) / 2 + _DRIFT * np.minimum(now - old[5], 30.0)
        cost = ((new[0] - old[0]) ** 2 + (new[1] - old[1]) ** 2) / reach**2
        cost += (np.log(new[3] / old[3]) / 0.9) ** 2 + 0.5 * (new[4] != old[4])
        cost[np.array(born)[:, None] <= np.array([self._seen[i] for i in lost])] = np.inf
        return {int(row): lost[column] for row, column in zip(*assign(cost, 1.0), strict=True)}


def _columns(places: list[Whereabouts]) -> Floats:
    return np.array([(p.east, p.north, p.radius, p.size, p.label, p.time) for p in places]).T
