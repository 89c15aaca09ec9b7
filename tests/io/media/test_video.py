import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import av
import cv2
import numpy as np
import pytest

from tagmask.errors import InputError
from tagmask.io.media import video
from tagmask.io.media.video import video_records

FRAMES = 400


def write_video(path, count=FRAMES, codec="mp4v"):
    """Each frame shows its number in binary, as red stripes."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (160, 32))
    for number in range(count):
        bgr = np.zeros((32, 160, 3), np.uint8)
        bgr[..., 2] = 255 * (number >> np.arange(10) & 1).repeat(16)
        writer.write(bgr)
    writer.release()
    return path


def shown(record):
    return int((record.read().rgb[16, 8::16, 0] > 128) @ 2 ** np.arange(10))


@pytest.fixture
def decoded(monkeypatch):
    calls = []
    decode = video._decode
    monkeypatch.setattr(video, "_decode", lambda opened: (calls.append(1) or f for f in decode(opened)))
    return calls


@pytest.mark.parametrize(("name", "codec"), [("é.mp4", "mp4v"), ("a.avi", "MJPG"), ("a.mpg", "PIM1")])
def test_frames_are_exact_in_any_order(tmp_path, name, codec):
    records = pickle.loads(
        pickle.dumps(video_records(write_video(tmp_path / name, codec=codec), "clip", step=7))
    )
    assert [record.id for record in records] == [f"clip/{n:06d}" for n in range(0, FRAMES, 7)]
    order = [57, *np.random.default_rng(0).permutation(len(records))]
    assert [shown(records[n]) for n in order] == [7 * n for n in order]


def test_threads_decode_each_frame_once(tmp_path, decoded):
    records = video_records(write_video(tmp_path / "a.mp4"), "a", step=2)
    decoded.clear()
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, len(records), 20):
            assert list(pool.map(shown, records[start : start + 20])) == list(
                range(2 * start, 2 * start + 40, 2)
            )
    assert len(decoded) < FRAMES


def test_a_far_frame_is_sought(tmp_path, decoded):
    records = video_records(write_video(tmp_path / "a.mp4"), "a")
    decoded.clear()
    assert [shown(records[n]) for n in (390, 391, 100)] == [390, 391, 100]
    assert len(decoded) < 50


def encode(path, pictures, times, matrix=None):
    """H.264 with B-frames, at these times in hundredths of a second."""
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 100, {"g": "12", "bf": "3", "crf": "10", "preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        for picture, time in zip(pictures, times, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts = int(time)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    if matrix:  # in the track's header
        data = path.read_bytes()
        at = data.index(b"tkhd") + 44
        a, b, c, d = (value << 16 for value in matrix)
        path.write_bytes(data[:at] + struct.pack(">5i", a, b, 0, c, d) + data[at + 20 :])
    return path


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts", "a.avi"])
def test_frames_are_exact_at_an_uneven_rate(tmp_path, name):
    rng = np.random.default_rng(0)
    pictures = np.zeros((300, 32, 160, 3), np.uint8)
    pictures[..., 0] = 255 * (np.arange(300)[:, None, None] >> np.arange(10) & 1).repeat(16, axis=2)
    records = video_records(encode(tmp_path / name, pictures, rng.integers(1, 9, 300).cumsum()), "a")
    order = rng.integers(300, size=25).tolist()
    assert len(records) == 300 and [shown(records[n]) for n in order] == order


@pytest.mark.parametrize(
    ("matrix", "shape", "mark"),
    [
        ((1, 0, 0, 1), (32, 64), (4, 4)),
        ((-1, 0, 0, 1), (32, 64), (4, -4)),
        ((1, 0, 0, -1), (32, 64), (-4, 4)),
        ((-1, 0, 0, -1), (32, 64), (-4, -4)),
        ((0, 1, -1, 0), (64, 32), (4, -4)),  # a phone held upright: a quarter turn clockwise
        ((0, -1, 1, 0), (64, 32), (-4, 4)),
        ((0, 1, 1, 0), (64, 32), (4, 4)),
        ((0, -1, -1, 0), (64, 32), (-4, -4)),
    ],
)
def test_the_display_matrix_turns_and_mirrors(tmp_path, matrix, shape, mark):
    picture = np.zeros((32, 64, 3), np.uint8)
    picture[:8, :8] = 255
    scene = video_records(encode(tmp_path / "a.mp4", [picture], [0], matrix), "a")[0].read()
    assert scene.shape == shape and scene.rgb[mark].min() > 200


def test_a_cut_off_recording_is_read_as_far_as_it_goes(tmp_path, caplog):
    path = write_video(tmp_path / "a.avi", codec="MJPG")
    assert (len(video_records(path, "a")), caplog.text) == (FRAMES, "")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 0 < len(video_records(path, "a")) < FRAMES
    assert "of its 16 seconds" in caplog.text


def test_bad_videos_are_named(tmp_path):
    path = write_video(tmp_path / "a.mp4", 20)
    records = video_records(path, "a")
    write_video(path, 5)
    with pytest.raises(InputError, match=r"a\.mp4: the video has changed"):
        records[10].read()
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=r"a\.mp4: .*cut off"):
        video_records(path, "a")
