"""Reading any flight log."""

from seabench.core.errors import InputError
from seabench.formats.dji_subtitles import is_subtitles, parse_subtitles
from seabench.formats.files import PathLike, one_file
from seabench.formats.flight_csv import parse_table
from seabench.formats.flight_log import MAX_LOG_BYTES, Telemetry

__all__ = ["Telemetry", "parse_telemetry", "read_telemetry"]


def read_telemetry(source: PathLike) -> Telemetry:
    """DJI subtitles, an Airdata CSV export, or a CSV with the columns of `Pose`."""
    file = one_file(source, ".srt", ".csv")
    if file.size > MAX_LOG_BYTES:
        raise InputError(
            f"{file.name}: is past the limit of {MAX_LOG_BYTES >> 20} MiB for a flight log; "
            "check that it is the log, not the video"
        )
    return parse_telemetry(file.text(), file.name)


def parse_telemetry(text: str, name: str = "the flight log") -> Telemetry:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return (parse_subtitles if is_subtitles(text) else parse_table)(text, name)
