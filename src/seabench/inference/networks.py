"""A detector's ONNX file as one function from an image to boxes."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import cv2
import msgspec
import numpy as np

from seabench.core.arrays import Array
from seabench.core.boxes import Boxes
from seabench.core.errors import InputError
from seabench.core.pose import Pose
from seabench.formats.io.files import PathLike
from seabench.inference.centres import MULTIPLE, decode_maps
from seabench.inference.experts import Experts
from seabench.inference.fusion import suppress
from seabench.inference.images import pad
from seabench.inference.layouts import LAYOUTS, PADDING, Decoded, Size
from seabench.inference.preprocessing import UNIT, normalised
from seabench.inference.recognition import recognise, refuse_other_tasks, shapes_of
from seabench.runtime.session import Preprocessing, Session

CENTRES = "centres"
#: FairMOT's further output, and the further input of our Faster R-CNN, which is for Tracktor.
EMBEDDINGS, TRACKS = "embeddings", "tracks"
#: The pixels of a full-frame pass, for networks that take any size: a third of 4K each way.
FRAME = (1280, 720)
_FOREIGN_FRAME = (640, 640)
_MAX_RAW_BOXES = 3000


class Details(msgspec.Struct, frozen=True, omit_defaults=True):
    """The `details` of a detector's model card.

    Attributes:
        layout: ``centres``, or one of `LAYOUTS`.
        category_ids: each class's id in the labels that it was trained on.
        water_filter: whether boxes on land are left out, unless the user says otherwise.
    """

    layout: str
    category_ids: tuple[int, ...] = ()
    experts: Experts | None = None
    water_filter: bool = False


@dataclass(frozen=True, slots=True)
class Network:
    """A detection model, whatever its layout.

    Attributes:
        find: boxes with at least the given score, in the pixels of the image that it is given.
        classes: names by label; empty if the file has none.
        frame: the width and height to run at.
        fixed: whether it takes nothing larger than `frame`; otherwise only the area counts.
        water_filter: whether its card asks for the water filter.
        has_card: whether a card states its layout and preprocessing.
    """

    find: Callable[[Array, float, Pose | None], Boxes]
    classes: tuple[str, ...] = ()
    category_ids: tuple[int, ...] = ()
    bands: int = 3
    frame: Size = FRAME
    fixed: bool = False
    name: str = "the model"
    provider: str = ""
    water_filter: bool = False
    has_card: bool = True


def round_up(image: Array) -> Size:
    """The smallest input that holds an image, for a network that takes any size."""
    height, width = image.shape[:2]
    return width + -width % MULTIPLE, height + -height % MULTIPLE


def centre_finder(
    run: Callable[[Array, int], Array], experts: Experts | None
) -> Callable[[Array, float, Pose | None], Boxes]:
    """`Network.find` for our own detector. `run` gives an expert's maps for a batch of one."""

    def find(image: Array, threshold: float, pose: Pose | None) -> Boxes:
        expert = experts.choose(pose) if experts else 0
        return decode_maps(run(pad(image, *round_up(image))[None], expert)[0], threshold)

    return find


def open_network(
    path: PathLike,
    *,
    layout: str | None = None,
    preprocessing: Preprocessing | None = None,
    providers: Sequence[str] | None = None,
    threads: int | None = None,
    content: bytes | None = None,
) -> Network:
    """Open one of our models, or another tool's export.

    `layout` and `preprocessing` describe an export. A model with a card describes itself.
    `content` is the serialised model, if it is not to be read from `path`.
    """
    opener = partial(Session, providers=providers, threads=threads)
    session = opener(path, content=content)
    if layout is not None and layout not in LAYOUTS:
        raise InputError(f"--layout {layout}: use one of {', '.join(LAYOUTS)}")
    if session.card is None:
        return replace(_foreign(session, layout, preprocessing, ()), has_card=False)
    card = session.require("detector")
    try:
        details = msgspec.convert(card.details, Details)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: its card is damaged ({error}); export it again") from None
    if details.layout in LAYOUTS:
        network = _foreign(session, details.layout, card.preprocessing, details.category_ids)
        return replace(network, water_filter=details.water_filter)
    if details.layout != CENTRES:
        raise InputError(f"{path}: has the unknown layout {details.layout!r}; upgrade seabench")

    @cache
    def expert_session(expert: int) -> Session:
        """A graph with one expert's stages alone, so that the others cost nothing."""
        import onnx.utils

        whole = onnx.shape_inference.infer_shapes(onnx.load_from_string(session.content()))
        names = [session.inputs[0].name], [session.outputs[expert].name]
        part = onnx.utils.Extractor(whole).extract_model(*names)
        return opener(path, content=part.SerializeToString())

    filled = card.preprocessing.bands == "bgra"

    def run(batch: Array, expert: int) -> Array:
        if filled:
            batch = cv2.cvtColor(batch[0], cv2.COLOR_BGR2BGRA)[None]
        return (expert_session(expert) if details.experts else session).run(batch)[0]

    return Network(
        centre_finder(run, details.experts),
        card.classes,
        details.category_ids,
        bands=3 if filled else len(card.preprocessing.bands),
        name=session.name,
        provider=session.provider,
        water_filter=details.water_filter,
    )


def _foreign(
    session: Session,
    name: str | None,
    preprocessing: Preprocessing | None,
    category_ids: tuple[int, ...],
) -> Network:
    port, *extra = session.inputs
    if len(port.shape) != 4 or any(other.name not in ("pixel_mask", TRACKS) for other in extra):
        shapes = ", ".join(f"{p.name} {list(p.shape)}" for p in session.inputs)
        raise InputError(f"{session.name}: takes {shapes}; export it with one image as its input")
    last = port.shape[3] == 3
    height, width = port.shape[1:3] if last else port.shape[2:]
    bands = 3 if last else port.shape[1] or 3
    card = session.card
    stated = (card and card.preprocessing.size) or _stated(session, "imgsz", [])[::-1]
    frame = (stated[0], stated[1]) if len(stated) == 2 else _FOREIGN_FRAME
    frame = (width, height) if width and height else frame
    fixed = bool(width and height)

    def run(image: Array, steps: Preprocessing) -> tuple[Sequence[Array], Size]:
        size = frame if fixed else round_up(image)
        batch = normalised(pad(image, size[0], size[1], PADDING), steps, port.dtype)[None]
        batch = np.ascontiguousarray(batch.transpose(0, 2, 3, 1) if last else batch)
        # Ones make a pixel mask that hides nothing, and a track that is of no interest.
        shapes = ([n or m for n, m in zip(p.shape, (1, *size[::-1]), strict=False)] for p in extra)
        return session.run(batch, *map(np.ones, shapes, (p.dtype for p in extra))), size

    refuse_other_tasks(session)
    blank = np.full((frame[1], frame[0], bands), PADDING, np.uint8)
    outputs, size = run(blank, preprocessing or UNIT)
    name = name or recognise(session, outputs, size, knows_preprocessing=bool(preprocessing))
    layout = LAYOUTS[name]

    def decode(outputs: Sequence[Array], size: Size) -> Decoded:
        try:
            decoded = layout.decode(outputs, size)
            Boxes.from_xyxy(np.zeros_like(decoded[0]))
        except (ValueError, IndexError, StopIteration):
            raise InputError(
                f"{session.name}: its outputs {shapes_of(outputs)} are not in the {name} layout; "
                "check --layout. Pose, rotated-box and segmentation exports are not supported"
            ) from None
        return decoded

    decode(outputs, size)

    def find(image: Array, threshold: float, pose: Pose | None) -> Boxes:
        xyxy, score, label = decode(*run(image, preprocessing or layout.preprocessing))
        rows = np.flatnonzero(score >= threshold)
        rows = rows[(xyxy[rows, 2:] > xyxy[rows, :2]).all(axis=1) & (label[rows] >= 0)]
        rows = rows[np.argsort(-score[rows], kind="stable")[:_MAX_RAW_BOXES]]
        boxes = Boxes.from_xyxy(xyxy[rows], score=score[rows], label=label[rows])
        return suppress(boxes, 0.6) if layout.raw else boxes

    classes = card.classes if card else tuple(map(str, _stated(session, "names", {}).values()))
    return Network(find, classes, category_ids, bands, frame, fixed, session.name, session.provider)


def _stated(session: Session, key: str, default: Any) -> Any:
    """A Python literal that Ultralytics or YOLOv5 left in the file's metadata."""
    try:
        value = ast.literal_eval(session.metadata.get(key, ""))
    except (ValueError, SyntaxError):
        return default
    if isinstance(value, list) and isinstance(default, dict):
        value = dict(enumerate(value))
    return value if isinstance(value, type(default)) else default
