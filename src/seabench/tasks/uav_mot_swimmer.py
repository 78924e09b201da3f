"""SeaDronesSee multi-object tracking of people alone."""

from dataclasses import dataclass

from seabench.tasks.uav_mot import SWIMMERS, UavMot


@dataclass(frozen=True, kw_only=True)
class UavMotSwimmer(UavMot):
    name = "uav-mot-swimmer"
    title = "Multi-object tracking of swimmers from drones"
    classes = SWIMMERS


TASK = UavMotSwimmer
