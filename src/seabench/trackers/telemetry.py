"""What the flight log adds: camera motion, its own lag, and places on the water."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from seabench.core.arrays import Floats, Ints
from seabench.core.camera import Camera, View
from seabench.core.geodesy import Position, displacement, offset
from seabench.core.pose import Pose
from seabench.trackers.geolocation import Register, Whereabouts, error_radius, has_place, view_of
from seabench.trackers.state import Tracks
from seabench.trackers.warp import Warp, carry

MAX_LAG = 3.0
_LAGS = np.linspace(0.0, MAX_LAG, 91)
_SPAN = 0.25  # seconds over which the two motions are compared
_CONVINCING = 3.0  # the evidence by which a lag must beat none
_FAR = 500.0  # metres of error radius beyond which a place says nothing about identity


@dataclass(slots=True)
class _Moment:
    """One frame: the pose logged with it, and the motion seen since the frame before."""

    time: float
    view: View | None
    origin: Floats | None  # the point below the camera; None without a position
    warp: Floats
    sure: bool
    flow: complex  # how far the scene has slid in the picture since the start
    gaps: int  # frames so far whose motion went unseen


class Telemetry:
    """Follows the poses that come with the frames.

    Attributes:
        lag: seconds by which the log trails the video: the delay at which the motion that it
            describes best repeats the motion that was seen.
    """

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self.lag = 0.0
        self._home: tuple[float, float] | None = None
        self._moments: deque[_Moment] = deque()
        self._view: View | None = None
        self._origin: Floats | None = None
        self._evidence = np.zeros(len(_LAGS))
        self._compared: _Moment | None = None
        self._register = Register()
        self._placed: list[tuple[int, Whereabouts, float]] = []

    def read(self, pose: Pose | None) -> Warp | None:
        """Take this frame's pose, and return the motion since the last frame that it implies."""
        self._view, self._origin = view_of(self.camera, pose), None
        if pose and pose.latitude is not None and pose.longitude is not None and has_place(pose):
            self._home = self._home or (pose.latitude, pose.longitude)
            self._origin = displacement(*self._home, (pose.latitude, pose.longitude))[0]
        matrix = self._since(self._moments[-1]) if self._moments else None
        return None if matrix is None else Warp(matrix)

    def _since(self, earlier: _Moment) -> Floats | None:
        if earlier.view is None or self._view is None:
            return None
        travel = np.eye(3)
        if earlier.origin is not None and self._origin is not None:
            travel[:2, 2] = earlier.origin - self._origin
        matrix = self._view.homography @ travel @ np.linalg.inv(earlier.view.homography)
        ahead = float(matrix[2] @ (self.camera.cx, self.camera.cy, 1.0))
        return matrix / ahead if 0.3 < ahead < 3 else None

    def record(
        self, time: float, warp: Warp | None, sure: bool, flow: complex | None, probe: Floats
    ) -> None:
        """Keep the motion that was seen in this frame: `flow` pixels, at the point `probe`."""
        last = self._moments[-1] if self._moments else None
        total = (last.flow if last else 0j) + (flow or 0j)
        gaps = (last.gaps if last else 0) + (flow is None)
        matrix = warp.matrix if warp else np.eye(3)
        self._moments.append(_Moment(time, self._view, self._origin, matrix, sure, total, gaps))
        while len(self._moments) > 2 and self._moments[1].time < time - MAX_LAG - 4 * _SPAN:
            self._moments.popleft()
        earlier = self._compared
        if earlier is None or time - earlier.time >= _SPAN:
            self._compared = self._moments[-1]
            if earlier is not None and (logged := self._since(earlier)) is not None:
                self._weigh_lags(earlier.time, time, complex(*(carry(logged, probe) - probe)[:, 0]))

    def _weigh_lags(self, start: float, end: float, logged: complex) -> None:
        times, flows, gaps = zip(*((m.time, m.flow, m.gaps) for m in self._moments), strict=True)
        ends = np.array([[start], [end]]) - _LAGS
        seen = np.diff(np.interp(ends, times, flows), axis=0)[0]
        whole = (np.diff(np.interp(ends, times, gaps), axis=0)[0] == 0) & (ends[0] >= times[0])
        floor = (0.01 * self.camera.fx) ** 2  # about half a degree, which is the log's own noise
        apart = abs(seen) ** 2 + abs(logged) ** 2
        agreement = np.log((apart + floor) / (abs(seen - logged) ** 2 + 0.03 * apart + floor))
        self._evidence += np.where(whole, agreement, 0.0)
        best = int(self._evidence.argmax())
        self.lag = (
            float(_LAGS[best]) if self._evidence[best] > self._evidence[0] + _CONVINCING else 0.0
        )

    def place(self, tracks: Tracks, rows: Ints, time: float) -> dict[int, int]:
        """Place the tracks just matched, and return the old id of each row that is recognised.

        The pose at hand is that of `lag` seconds ago, so the boxes are first carried back there.
        """
        self._placed = []
        ids = tracks.id[rows].astype(int).tolist()
        self._register.saw(ids, time)
        view, origin = self._view, self._origin
        if view is None or origin is None or not len(rows):
            return {}
        forward, known_since = np.eye(3), -np.inf
        moments = list(self._moments)
        for before, moment in zip(moments[-2::-1], moments[::-1], strict=False):
            if (before.time + moment.time) / 2 < time - self.lag:
                break
            forward = forward @ moment.warp
            if not moment.sure:
                known_since = max(known_since, moment.time)
        box = tracks.last[:, rows]
        pixels = carry(np.linalg.inv(forward), box[:2])
        water = view.to_water(pixels.T)
        radius = error_radius(view.altitude, water) + self.lag
        slant = np.hypot(np.hypot(*water.T), view.altitude)
        if known_since > -np.inf:  # the camera may have turned unseen since the pose was true
            radius += slant
        size = np.sqrt(box[2] * box[3]) * slant / self.camera.fx
        table = np.column_stack([water + origin, radius, size]).tolist()
        places = {
            int(row): Whereabouts(east, north, error, metres, int(tracks.label[row]), time)
            for row, (east, north, error, metres) in zip(rows, table, strict=True)
            if np.isfinite(error)
        }
        exact = [] if known_since > -np.inf else [r for r, w in places.items() if w.radius < _FAR]
        new = [row for row in exact if not self._register.knows(int(tracks.id[row]))]
        names = {}
        if new:
            found = self._register.recognise([places[r] for r in new], tracks.born[new].tolist())
            names = {new[index]: identity for index, identity in found.items()}
            self._register.saw(list(names.values()), time)
        for row, place in places.items():
            identity = names.get(row, int(tracks.id[row]))
            self._placed.append((identity, place, float(tracks.score[row])))
            if row in exact:
                self._register.note(identity, place)
        return names

    def positions(self) -> list[Position]:
        if self._home is None:
            return []
        spots = offset(*self._home, [(p.east, p.north) for _, p, _ in self._placed]).tolist()
        return [
            Position(identity, place.time, latitude, longitude, place.radius, place.label, score)
            for (identity, place, score), (latitude, longitude) in zip(
                self._placed, spots, strict=True
            )
        ]
