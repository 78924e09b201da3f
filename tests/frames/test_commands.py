"""What every command that reads frames does about gaps, interruptions and its outputs."""

import json
import os
import signal

import numpy as np
import pytest

from seabench.formats.frames import FrameSource, open_frames
from seabench.formats.io.images import write_image

LOST = [73, 74, 75, *range(77, 85), 88]
#: The arguments before the source, those after it, the output, and its file of gaps.
COMMANDS = {
    "detect": (["detect"], ["--search", "whole"], "out.json", "out.gaps.json"),
    "segment": (["segment"], [], "out", "out/gaps.json"),
    "follow": (["follow"], ["--box", "20,20,30,30"], "out.txt", "out.gaps.json"),
    "frames": (["data", "frames"], [], "out", "out/gaps.json"),
    "watch": (["watch"], ["--search", "whole"], "out", "out/gaps.json"),
    "boat": (["watch"], ["--boat"], "out", "out/gaps.json"),
}


@pytest.fixture(scope="module")
def damaged(data):
    return data.parent / "cases" / "damaged-video" / "damaged.mp4"


@pytest.fixture
def images(tmp_path):
    for number in range(40):
        image = np.random.default_rng(0).integers(256, size=(72, 96, 3), dtype=np.uint8)
        write_image(tmp_path / "images" / f"{number}.png", image)
    return tmp_path / "images"


def run(cli, name, source, folder, *more):
    before, after, output, gaps = COMMANDS[name]
    outcome = cli(*before, source, *after, "-o", folder / output, *more)
    entries = json.loads((folder / gaps).read_text()) if (folder / gaps).exists() else []
    return outcome, [gap for entry in entries for gap in entry["gaps"]]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_damaged_video_is_read_to_its_end_and_the_loss_is_reported(cli, damaged, tmp_path, name):
    outcome, gaps = run(cli, name, damaged, tmp_path)
    assert outcome.code == 0 and "168" in outcome.out.replace("180", "168"), outcome.err
    assert "12 frames could not be decoded, at 0:02.4 to 0:02.5" in outcome.err
    assert [gap["first_frame"] + n for gap in gaps for n in range(gap["frames"])] == LOST
    kept, out = [n for n in range(180) if n not in LOST], tmp_path / "out"
    if name in ("segment", "frames"):
        assert sorted(int(path.stem) for path in out.rglob("0*.*")) == kept
    if name == "follow":
        assert len((tmp_path / "out.txt").read_text().splitlines()) == 180
    if name == "boat":
        lines = (out / "frames.jsonl").read_text().splitlines()
        assert [json.loads(line)["frame"] for line in lines] == kept
        assert open_frames(out / "annotated.mkv").length == 180


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"watch"}))
def test_a_clean_run_replaces_an_earlier_one_and_nothing_else(cli, images, tmp_path, name):
    (images / "7.png").write_bytes(b"")
    outcome, (gap,) = run(cli, name, images, tmp_path)
    assert (outcome.code, gap["first_frame"]) == (0, 7) and "7.png" in outcome.err
    for number in range(3, 40):
        (images / f"{number}.png").unlink()
    outcome, gaps = run(cli, name, images, tmp_path)
    assert (outcome.code, gaps) == (0, []) and len(list((tmp_path / "out").rglob("*.*"))) <= 4

    output = tmp_path / COMMANDS[name][2]
    edited = output if output.is_file() else next(output.rglob("*.*"))
    edited.write_text("the user's own")
    assert run(cli, name, images, tmp_path)[0].code == 2 and edited.read_text() == "the user's own"
    assert run(cli, name, images, tmp_path, "--force")[0].code == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_an_interrupted_run_keeps_its_work_and_fails(cli, damaged, tmp_path, monkeypatch, name):
    iterate = FrameSource.__iter__

    def interrupted(source):
        for frame in iterate(source):
            if frame.index == 9:
                os.kill(os.getpid(), signal.SIGTERM)
                assert source.stop.wait(60)
            yield frame

    monkeypatch.setattr(FrameSource, "__iter__", interrupted)
    outcome, (gap,) = run(cli, name, damaged, tmp_path)
    assert (outcome.code, gap["cause"], gap["first_frame"]) == (130, "interrupted", 10)
    assert "10 " in outcome.out and "no results from 0:00.3 to 0:06.0" in outcome.err
    assert (tmp_path / COMMANDS[name][2]).exists()


def test_follow_keeps_its_rows_on_true_frames(cli, tmp_path):
    for number in range(12):
        image = np.full((96, 160, 3), 90, np.uint8)
        image[40:56, 20 + 3 * number : 36 + 3 * number] = 0, 0, 255
        write_image(tmp_path / "images" / f"{number}.png", image)
    (tmp_path / "images" / "5.png").write_bytes(b"")
    cli("follow", tmp_path / "images", "--box", "20,40,16,16", "-o", tmp_path / "out.txt")
    rows = np.loadtxt(tmp_path / "out.txt", delimiter=",")
    assert rows[:, 0] + rows[:, 2] / 2 == pytest.approx(28 + 3 * np.arange(12), abs=1.5)


@pytest.mark.parametrize("share", [1, 0.8])
def test_track_gives_each_detection_its_own_frame(cli, raw, tmp_path, monkeypatch, share):
    from seabench.trackers.tracker import Tracker
    from tests.frames.videos import cut_off, damage, encode, number_on

    video = damage(encode(raw, tmp_path / "a.mp4"), tmp_path / "b.mp4", 0.3, 0.36)
    video = cut_off(video, tmp_path / "c.mp4", share) if share < 1 else video
    (tmp_path / "a.txt").write_text("".join(f"{n},-1,{n},50,20,20,0.9\n" for n in range(1, 241)))
    seen, identify = {}, Tracker.identify

    def spy(tracker, boxes, time, image, pose, *more):
        seen[round(boxes.xywh[0, 0]) - 1] = None if image is None else number_on(image)
        return identify(tracker, boxes, time, image, pose, *more)

    monkeypatch.setattr(Tracker, "identify", spy)
    outcome = cli("track", tmp_path / "a.txt", "--frames", video, "-o", tmp_path / "out")
    assert "is damaged" in outcome.err and ("is cut off" in outcome.err) == (share < 1)
    assert len(seen) == 240 and seen[75] is None and all(seen[n] == n for n in range(120, 170))
    assert (tmp_path / "out" / "a.gaps.json").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "detect MODS --every 2",
        "detect MODS --images a.json",
        "detect MODS --flip",
        "detect MODS --threshold 0.5",
        "detect MODS --model a.onnx --threshold 0.1",
        "detect a.mp4 --segmenter a.onnx",
        "detect a.mp4 --tile 640",
        "detect a.mp4 --search whole --looks 3",
        "detect a.mp4 --layout yolo",
        "segment a.mp4 --labels --palette wasr",
        "segment a.mp4 --no-imu --imu imus",
        "segment MODS --imu imus",
        "segment MODS --split val",
        "follow a.mp4 --box 1,1,9,9 --threads 2",
        "track MODS/../mot17/detections --focal 900",
        "data frames a.mp4 --offset 2",
        "watch a.mp4 --boat --threshold 0.5",
        "watch a.mp4 --boat --zone 30",
    ],
)
def test_an_option_that_would_do_nothing_is_refused(cli, data, tmp_path, arguments):
    words = [word.replace("MODS", str(data / "mods-synthetic")) for word in arguments.split()]
    outcome = cli(*words, "-o", tmp_path / "out")
    option = next(word for word in words[::-1] if word.startswith("--"))
    assert outcome.code == 2 and f"{option} does not apply" in outcome.err
