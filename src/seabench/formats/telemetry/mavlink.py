"""Live telemetry over MAVLink, as ArduPilot and PX4 send it. It only listens, and sends nothing."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from seabench.core.extras import require_extra
from seabench.core.pose import FULL_FRAME_MM, Accuracy, Pose, PoseSeries, turn_between, widened
from seabench.formats.telemetry.headings import COMPASS_ONLY
from seabench.formats.telemetry.network import datagrams, host_and_port, udp_listener

_UNKNOWN_HEADING = 65535
_YAW_LOCK, _YAW_IN_VEHICLE_FRAME, _YAW_IN_EARTH_FRAME = 16, 32, 64
_SILENT_SECONDS = 3.0  # after this long, a link is down and a gimbal's angles are unknown
_MIN_STEP_SECONDS = 0.04
_VIDEO_DELAY_SECONDS = 0.3  # how much the video's delay may differ from the telemetry's


def is_mavlink_address(source: object) -> bool:
    return isinstance(source, str) and source.startswith(("udp:", "udpin:"))


class MavlinkTelemetry:
    """The poses of the first aircraft that reports its position to a UDP port.

    Args:
        address: ``udp:HOST:PORT``, where HOST is the local address to listen on, or ``udp:PORT``
            for 127.0.0.1.
        started: gives the value of `time.monotonic` at which the video's time is 0.
        adjust: is applied to every pose; see `Pose.adjusted`.

    Example:
        ```python
        with open_telemetry("udp:127.0.0.1:14550", frames) as link:
            print(link.at(frames.now()), link.warnings)
        ```
    """

    def __init__(
        self,
        address: str,
        started: Callable[[], float],
        adjust: Callable[[Pose], Pose] = lambda pose: pose,
    ) -> None:
        local = host_and_port(address, "udp:127.0.0.1:14550")
        require_extra("mavlink")
        from pymavlink.dialects.v20 import ardupilotmega

        self._socket = udp_listener(local, address)
        self.name, self._started, self._adjust = address, started, adjust
        self._dialect = ardupilotmega
        self._aircraft: int | None = None
        self._camera = _CameraState()
        self._poses: list[Pose] = []  # their `time` is that of `time.monotonic`
        self._heard = time.monotonic()
        self._notes: dict[str, None] = {}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    @property
    def warnings(self) -> list[str]:
        """What has gone wrong so far."""
        notes = list(self._notes)
        if time.monotonic() - self._heard >= _SILENT_SECONDS:
            notes.append(
                f"no position has arrived since {self._heard - self._started():.0f} s"
                if self._poses
                else "no position has arrived, so nothing is located; check that the telemetry is "
                "forwarded to this address"
            )
        elif self._poses and self._poses[-1].pitch is None:
            notes.append("gives no gimbal angles, so nothing is located; give --pitch")
        return [f"{self.name}: {note}" for note in notes]

    def at(self, seconds: float) -> Pose | None:
        """The pose at a time of the video, now or earlier; `None` where nothing arrived near it."""
        started, series = self._started(), PoseSeries(self._poses)
        if (pose := series.at(started + seconds)) is None:
            return None
        earlier = series.at(started + seconds - _VIDEO_DELAY_SECONDS) or pose
        pose = widened(pose, _VIDEO_DELAY_SECONDS * (pose.speed or 0), turn_between(earlier, pose))
        return replace(pose, time=(pose.time or 0) - started)

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _listen(self) -> None:
        parser = self._dialect.MAVLink(None)
        parser.robust_parsing = True
        for datagram in datagrams(self._socket, self._closed):
            with suppress(self._dialect.MAVError):
                for message in parser.parse_buffer(datagram) or []:
                    self._take(message)

    def _take(self, message: Any) -> None:
        is_position = message.get_type() == "GLOBAL_POSITION_INT"
        if is_position and not (message.lat or message.lon):
            return  # the receiver has no fix yet
        if is_position and self._aircraft is None:
            self._aircraft = message.get_srcSystem()
        if self._aircraft not in (None, message.get_srcSystem()):
            if is_position:
                self._notes[f"several aircraft report here; system {self._aircraft} is used"] = None
        elif is_position:
            self._add(message)
        elif self._aircraft is not None:
            self._camera.take(message)

    def _add(self, position: Any) -> None:
        now = time.monotonic()
        if self._poses and now - self._heard < _MIN_STEP_SECONDS:
            return
        if self._poses and now - self._heard >= _SILENT_SECONDS:
            start, end = (moment - self._started() for moment in (self._heard, now))
            self._notes[f"there was no telemetry from {start:.0f} to {end:.0f} s"] = None
        pose = Pose(
            time=now,
            latitude=position.lat / 1e7,
            longitude=position.lon / 1e7,
            altitude=position.relative_alt / 1000,
            heading=None if position.hdg == _UNKNOWN_HEADING else position.hdg / 100,
            speed=math.hypot(position.vx, position.vy) / 100,
            clock=datetime.now(UTC),
            accuracy=Accuracy(heading=COMPASS_ONLY),
        )
        self._poses.append(self._adjust(self._camera.added_to(pose)))
        self._heard = now


class _CameraState:
    """The latest that the gimbal and the camera have reported."""

    def __init__(self) -> None:
        self._roll = self._pitch = self._yaw = 0.0
        self._yaw_from_north = False
        self._heard = -math.inf
        self._focal_35mm: float | None = None

    def take(self, message: Any) -> None:
        kind, from_north = message.get_type(), False
        if kind == "CAMERA_FOV_STATUS" and 0 < message.hfov < 180:
            self._focal_35mm = FULL_FRAME_MM / 2 / math.tan(math.radians(message.hfov / 2))
        if kind == "GIMBAL_DEVICE_ATTITUDE_STATUS":
            angles = _euler_angles(*message.q)
            stated = message.flags & (_YAW_IN_VEHICLE_FRAME | _YAW_IN_EARTH_FRAME)
            from_north = bool(message.flags & (_YAW_IN_EARTH_FRAME if stated else _YAW_LOCK))
        elif kind == "MOUNT_ORIENTATION":
            # A sender that does not know `yaw_absolute` leaves it at 0 or NaN.
            from_north = abs(message.yaw_absolute) > 0
            angles = (
                message.roll,
                message.pitch,
                message.yaw_absolute if from_north else message.yaw,
            )
        elif kind == "MOUNT_STATUS":
            angles = message.pointing_b / 100, message.pointing_a / 100, message.pointing_c / 100
        else:
            return
        if math.isfinite(sum(angles)):
            self._roll, self._pitch, self._yaw = angles
            self._yaw_from_north, self._heard = from_north, time.monotonic()

    def added_to(self, aircraft: Pose) -> Pose:
        """The camera's pose, given that of the aircraft."""
        pose = replace(aircraft, focal_35mm=self._focal_35mm)
        if time.monotonic() - self._heard >= _SILENT_SECONDS:
            return pose
        zero = 0.0 if self._yaw_from_north else aircraft.heading
        heading = None if zero is None else (zero + self._yaw) % 360
        return replace(pose, pitch=0.0 - self._pitch, roll=self._roll, heading=heading)


def _euler_angles(w: float, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Roll, pitch and yaw in degrees. Straight down, where roll and yaw are one, the roll is 0."""
    rise = 2 * (w * y - z * x)
    if abs(rise) > 0.99999:
        return 0.0, math.copysign(90, rise), math.degrees(2 * math.atan2(z, w))
    roll = math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return math.degrees(roll), math.degrees(math.asin(rise)), math.degrees(yaw)
