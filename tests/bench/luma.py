"""The brightness of a video, as [F,H,W,1] levels. H.264 keeps too little of the colour of noise to compare.

A machine that runs the engine may have no `ffmpeg` command, so files are decoded by the engine's libavcodec.
"""

import ctypes
import io
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import ENGINE

BT709 = np.array([[0.2126], [0.7152], [0.0722]], np.float32)
PATCH = 8
SLICES = (1, 5)  # types of NAL unit
PADDING = 64  # that libavcodec may read beyond a packet


class Frame(ctypes.Structure):
    """The start of an AVFrame."""

    _fields_ = [
        ("data", ctypes.POINTER(ctypes.c_uint8) * 8),
        ("linesize", ctypes.c_int * 8),
        ("extended_data", ctypes.c_void_p),
        ("width", ctypes.c_int),
        ("height", ctypes.c_int),
    ]


def of_frames(frames: np.ndarray) -> np.ndarray:
    """`frames` are RGB bytes."""
    return 16 + frames @ BT709 * (219 / 255)


def of_file(file: Path) -> np.ndarray:
    """An MP4 of H.264 alone, with a slice for each frame. In a new process, whose loader can be directed."""
    linked = subprocess.check_output(["ldd", ENGINE], text=True)
    library = Path(re.search(r"libavcodec\S* => (.+) \(", linked)[1])
    folders = [str(library.parent), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    environment = os.environ | {"LD_LIBRARY_PATH": ":".join(folders)}
    planes = subprocess.check_output([sys.executable, "-B", __file__, library, file], env=environment)
    return np.load(io.BytesIO(planes))[..., None].astype(np.float32)


def in_patches(levels: np.ndarray) -> np.ndarray:
    """Means over squares, in which most of H.264's error cancels."""
    frames, height, width, _ = levels.shape
    return levels.reshape(frames, height // PATCH, PATCH, width // PATCH, PATCH, 1).mean(axis=(2, 4))


def boxes(stream: io.BytesIO) -> Iterator[tuple[bytes, bytes]]:
    while header := stream.read(8):
        yield header[4:], stream.read(int.from_bytes(header[:4]) - 8)


def packets(file: Path) -> Iterator[bytes]:
    """One for each frame, with start codes. The first has the parameter sets too."""
    content = dict(boxes(io.BytesIO(file.read_bytes())))
    record, media = io.BytesIO(content[b"moov"].partition(b"avcC")[2][5:]), io.BytesIO(content[b"mdat"])
    units = []
    for _ in ("sequence", "picture"):
        units += [record.read(int.from_bytes(record.read(2))) for _ in range(record.read(1)[0] & 31)]
    while length := media.read(4):
        units.append(media.read(int.from_bytes(length)))
        if units[-1][0] & 31 in SLICES:
            yield b"".join(b"\0\0\0\1" + unit for unit in units)
            units = []


def decode(av: ctypes.CDLL, file: Path) -> Iterator[np.ndarray]:
    def pointer(function: str, *arguments: object) -> ctypes.c_void_p:
        getattr(av, function).restype = ctypes.c_void_p
        return ctypes.c_void_p(getattr(av, function)(*arguments))

    def send(data: bytes) -> int:
        packet, buffer = (
            pointer("av_packet_alloc"),
            pointer("av_mallocz", ctypes.c_size_t(len(data) + PADDING)),
        )
        ctypes.memmove(buffer, data, len(data))
        av.av_packet_from_data(packet, buffer, len(data))
        return av.avcodec_send_packet(context, packet)

    codec = pointer("avcodec_find_decoder_by_name", b"h264")
    context, received = pointer("avcodec_alloc_context3", codec), pointer("av_frame_alloc")
    av.avcodec_open2(context, codec, None)
    frame = Frame.from_address(received.value)
    for data in [*packets(file), None]:
        if (send(data) if data else av.avcodec_send_packet(context, None)) < 0:
            raise RuntimeError(f"{file} cannot be decoded")
        while av.avcodec_receive_frame(context, received) == 0:
            yield np.ctypeslib.as_array(frame.data[0], (frame.height, frame.linesize[0]))[
                :, : frame.width
            ].copy()


if __name__ == "__main__":
    result = io.BytesIO()
    np.save(result, np.stack(list(decode(ctypes.CDLL(sys.argv[1]), Path(sys.argv[2])))))
    sys.stdout.buffer.write(result.getvalue())
