"""The search of one video or stream."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path

import numpy as np

from seabench.core.geodesy import displacement
from seabench.core.pose import Pose, turn_between
from seabench.core.wording import clock
from seabench.formats.frames import Frame, FrameSource, Gap
from seabench.formats.frames.live import LiveFrames
from seabench.formats.telemetry import MavlinkTelemetry, Telemetry
from seabench.pipelines.annotated_video import AnnotatedVideo
from seabench.pipelines.drone.annotation import annotated
from seabench.pipelines.drone.options import SearchOptions
from seabench.pipelines.drone.state import SearchState
from seabench.pipelines.drone.track_file import TrackFile
from seabench.pipelines.drone.tracking import TrackedFrame, VideoTracker
from seabench.pipelines.stages import run_stages
from seabench.report.overlay import Trails
from seabench.trackers.geolocation import PoseCorrection
from seabench.trackers.geolocation.projection import position_of

#: Coverage takes a frame once the camera has turned by these degrees or moved by this share of its
#: height, but no more and no less often than these seconds.
_FOOTPRINT_TURN, _FOOTPRINT_STEP, _FOOTPRINT_SECONDS = 4.0, 0.1, (0.25, 2.0)
_TRAIL_SECONDS = 0.5
#: Earlier positions are corrected at most this often, and only once the video has grown by this
#: share, so that the work stays in proportion to its length.
_REVISION_SECONDS, _REVISION_GROWTH = 2.0, 0.25


class VideoSearch:
    """Searches `frames` as the source called `name`, from where an earlier run stopped."""

    def __init__(
        self,
        state: SearchState,
        name: str,
        frames: FrameSource,
        log: Telemetry | MavlinkTelemetry | None,
        options: SearchOptions,
    ) -> None:
        self._state, self._name, self._frames, self._log = state, name, frames, log
        self._options = options
        frames.telemetry, frames.on_gap = log, self._lost
        frames.start = state.sources[name].next_frame
        # A resumed video is decoded from its start and shows its damage again; a folder is not.
        self._earlier_gaps = tuple(
            gap
            for gap in state.sources[name].gaps
            if gap.cause == "unreadable image" and (gap.first_frame or 0) < frames.start
        )
        state.update_source(name, gaps=self._earlier_gaps, error="")
        self._tracker = VideoTracker(frames, options)
        self._trails = Trails(max(round(_TRAIL_SECONDS * frames.fps / frames.every), 2))
        self._revised_with = PoseCorrection()
        self._covered: tuple[float, Pose] = -math.inf, Pose()
        self._route_due = self._revision_due = -math.inf

    def run(self, folder: Path) -> None:
        """Write the tracks and the annotated video into `folder`."""
        frames, options, state = self._frames, self._options, self._state
        video_folder = folder / f"from-frame-{frames.start}" if frames.start else folder
        self._report_telemetry()
        with ExitStack() as opened:
            rows = opened.enter_context(closing(TrackFile(folder, lambda n: n < frames.start)))
            video = AnnotatedVideo(video_folder, options.video, frames, options.width)
            opened.enter_context(video)
            opened.callback(self._end)
            pool = opened.enter_context(ThreadPoolExecutor(self._tracker.threads))
            record = partial(self._record, rows, video)
            run = run_stages(frames, partial(self._tracker.begin, pool), record)
        state.update_source(self._name, done=not run.interrupted)

    def _record(self, rows: TrackFile, video: AnnotatedVideo, begun: Future[TrackedFrame]) -> None:
        step, state = begun.result(), self._state
        frame = step.frame
        with state.editing() as store:
            self._advance(frame)
            store.rename(step.renamed)
            found = state.observe(self._name, frame, step.tracks, step.positions)
            pairs = zip(step.tracks.track.tolist(), found, strict=True)
            numbers = [store.add_tracked(track, seen, frame.image) for track, seen in pairs]
            tracks = replace(step.tracks, track=np.array(numbers, dtype=np.int64))
            rows.add(frame.index, tracks)
            if frame.time >= self._revision_due and _differ(step.correction, self._revised_with):
                store.relocate(self._tracker.hindsight(), trails=False)
                state.coverage.revise()
                self._revised_with = step.correction
                wait = max(_REVISION_SECONDS, _REVISION_GROWTH * frame.time)
                self._revision_due = frame.time + wait
        self._trails.add(tracks)
        how = state.classes, self._options.width, clock(frame.time), self._trails
        draw = cache(partial(annotated, frame, tracks, *how))
        if self._options.show:
            self._options.show(draw)
        video.add(frame, draw)

    def _advance(self, frame: Frame) -> None:
        """Note how far the search has come, where the drone is, and what it sees."""
        state, source = self._state, self._state.sources[self._name]
        place, route = position_of(frame.pose) if frame.pose else None, source.route
        if frame.time >= self._route_due:
            self._route_due = frame.time + 1
            route += (place,) if place else ()
            self._report_telemetry()
        if (
            frame.pose
            and frame.size == self._frames.size
            and self._shows_more(frame.time, frame.pose)
        ):
            self._covered = frame.time, frame.pose
            state.coverage.add(frame.size, partial(self._tracker.corrected_pose, frame.time))
        state.update_source(
            self._name,
            frames=source.frames + 1,
            dropped=frame.index - source.frames if self._frames.live else 0,
            next_frame=frame.index + 1,
            time=frame.time,
            started=source.started or self._clock_at_start(frame),
            route=route,
            has_position=place is not None,
        )

    def _shows_more(self, time: float, pose: Pose) -> bool:
        """Whether a frame's view differs enough from the last one that coverage took."""
        (then, before), (soonest, latest) = self._covered, _FOOTPRINT_SECONDS
        if not soonest <= time - then < latest:
            return time - then >= latest
        here, there = position_of(pose), position_of(before)
        moved = float(np.hypot(*displacement(*there, here)[0])) if here and there else math.inf
        turned = turn_between(before, pose) > _FOOTPRINT_TURN
        return turned or moved > _FOOTPRINT_STEP * (pose.altitude or 0)

    def _clock_at_start(self, frame: Frame) -> datetime | None:
        if isinstance(self._frames, LiveFrames):
            return self._state.local(datetime.fromtimestamp(self._frames.started_at, UTC))
        if frame.pose and frame.pose.clock:
            return self._state.local(frame.pose.clock) - timedelta(seconds=frame.time)
        return None

    def _report_telemetry(self) -> None:
        if self._log is not None:
            self._state.set_problems(self._name, self._log.warnings)

    def _lost(self, gap: Gap) -> None:
        self._state.update_source(self._name, gaps=(*self._earlier_gaps, *self._frames.gaps))
        self._state.announce()
        if self._options.on_gap:
            self._options.on_gap(gap)

    def _end(self) -> None:
        """Correct everything by all that the video has shown about its telemetry."""
        with self._state.editing() as store:
            store.relocate(self._tracker.hindsight(), trails=True)
            store.end_video()
        self._state.coverage.revise()
        self._state.coverage.settle()
        self._report_telemetry()


def _differ(new: PoseCorrection, old: PoseCorrection) -> bool:
    """Whether the telemetry's correction has changed enough to move earlier positions."""
    surer = (new.heading_error or math.inf) < 0.7 * (old.heading_error or math.inf)
    turned, zoomed = abs(new.heading - old.heading) > 3, abs(new.focal / old.focal - 1) > 0.05
    return surer or turned or zoomed or abs(new.lag - old.lag) > 0.1
