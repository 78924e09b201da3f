"""One estimate of the camera's motion from the detections, the picture and the telemetry."""

import math
from collections.abc import Mapping

import numpy as np

from seabench.trackers import consensus as C
from seabench.trackers.consensus import Consensus, Fit
from seabench.trackers.motion import Motion
from seabench.trackers.state import Seen, Tracks
from seabench.trackers.warp import Warp

STILL = np.eye(3)
SWING = 2.0  # nats against a swing that nothing announced, besides those for its size
_FIRST_TRUST = {"image": 0.9, "telemetry": 0.3}
_LEARNING = 0.15
SLACK = 0.03


class CameraMotion:
    """Lets the detections judge the motions that the other sources propose, and find their own.

    Attributes:
        trust: for each source, how often the detections have lately agreed with it.
        sure: whether anything vouched for the last estimate.
    """

    def __init__(self, consensus: bool) -> None:
        self.trust = dict(_FIRST_TRUST)
        self.sure = True
        self._consensus = consensus
        self._swing: Warp | None = None

    def estimate(
        self,
        proposals: Mapping[str, Warp],
        tracks: Tracks,
        seen: Seen,
        motion: Motion,
        seconds: float,
    ) -> Warp | None:
        """The motion since the last frame; `None` for none, or none known."""
        if not self._consensus:
            self.sure = bool(proposals)
            return next(iter(proposals.values()), None)
        swing, self._swing = self._swing, None
        if not len(tracks) or not len(seen):
            return self._unchecked(proposals)
        jury = Consensus(tracks, seen, motion, seconds)
        still = best = jury.still(STILL)
        if swing or proposals or not jury.settled(still):
            best = self._choose(jury, still, swing, proposals)
        if best.support < C.MATCH / 4:
            return self._unchecked(proposals)
        self.sure = True
        matrix = jury.refine(best)
        if best is still:
            return Warp(matrix)
        moved = jury.distance(best, jury.places)
        warp = Warp(matrix, SLACK * moved)
        if moved > 2 * jury.noise:
            self._swing = warp
        return warp

    def _unchecked(self, proposals: Mapping[str, Warp]) -> Warp | None:
        trusted = [warp for name, warp in proposals.items() if self.trust[name] > 0.5]
        self.sure = bool(trusted)
        return trusted[0] if trusted else None

    def _choose(
        self, jury: Consensus, still: Fit, swing: Warp | None, proposals: Mapping[str, Warp]
    ) -> Fit:
        noise = jury.noise
        offered = {name: jury.test(warp.matrix) for name, warp in proposals.items()}
        expected = [still, jury.test(swing.matrix)] if swing else [still]
        odds = {name: math.log(self.trust[name] / (1 - self.trust[name])) for name in offered}

        def surprise(fit: Fit, other: Fit) -> float:
            return math.log1p((jury.distance(fit, other.places) / noise) ** 2)

        def unannounced(fit: Fit) -> float:
            if any(fit is other for other in expected):
                return fit.support
            size = min(surprise(fit, other) for other in expected)
            return fit.support - (SWING + size) * (1.0 if self.sure else 0.7)

        ranked = [(fit.support, fit) for fit in expected]
        for name, fit in offered.items():
            if odds[name] > 0:
                ranked.append((fit.support + odds[name], fit))
        merit, best = max(ranked, key=lambda pair: pair[0])
        if not jury.settled(best):
            for fit in jury.search():
                own = unannounced(fit)
                for name, other in offered.items():
                    if odds[name] > 0:
                        own = max(own - odds[name], fit.support - surprise(fit, other))
                if own > merit:
                    merit, best = own, fit
        if best.support >= C.MATCH:
            for name, fit in offered.items():
                moved = max(jury.distance(f, jury.places) for f in (fit, best))
                if moved > 2 * noise:  # a still camera proves nothing about a source
                    agreed = jury.distance(fit, best.places) < 0.3 * moved + noise
                    self.trust[name] += _LEARNING * ((0.98 if agreed else 0.02) - self.trust[name])
        return best
