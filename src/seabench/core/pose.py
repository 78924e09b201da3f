"""Where a camera was and where it looked."""

import msgspec


class Pose(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One telemetry record, from a data set's metadata or a flight log. Unknown is `None`.

    Attributes:
        time: seconds; only differences within one recording mean anything.
        latitude, longitude: WGS 84 degrees.
        altitude: metres above the water, or above take-off where that is all a log has.
        pitch: degrees below the horizon; 90 is straight down.
        heading: the camera's degrees clockwise from north.
        roll: degrees; positive lowers the camera's right side.
        speed: metres a second over ground.
    """

    time: float | None = None
    latitude: float | None = None
    longitude: float | None = None
    altitude: float | None = None
    pitch: float | None = None
    heading: float | None = None
    roll: float | None = None
    speed: float | None = None
