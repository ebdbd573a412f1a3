"""The image files that participants get. They hold pixels only, since metadata could give the label away."""

import io
import struct

from PIL import Image

from ml_core.data.images import decode, encode_png

MAX_SIDE = 1024
MAX_LOSSLESS_SIDE = 256
PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
PNG_FIRST_CHUNK_END, PNG_CHUNK_FRAME = 33, 12
PNG_GREY, PNG_RGB = 0, 2


def stimulus(content: bytes, side: int = MAX_SIDE) -> tuple[bytes, str]:
    """An item's image, at most `side` pixels wide and high, and the suffix for it."""
    if _is_bare_png(content, min(side, MAX_LOSSLESS_SIDE)):
        return content, ".png"
    image = decode(content, side).copy()  # a plain image, with no tie to its file
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    image.info = {}
    if max(image.size) <= MAX_LOSSLESS_SIDE:
        return encode_png(image), ".png"
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=92, subsampling=0)
    return buffer.getvalue(), ".jpg"


def _is_bare_png(content: bytes, side: int) -> bool:
    """Whether it is small, opaque and 8-bit, with no chunk but its pixels. Encoding it again would change nothing."""
    if not content.startswith(PNG_START):
        return False
    width, height, depth, colour = struct.unpack_from(">IIBB", content, len(PNG_START))
    at = PNG_FIRST_CHUNK_END
    while content[at + 4 : at + 8] == b"IDAT":
        at += PNG_CHUNK_FRAME + int.from_bytes(content[at : at + 4])
    return max(width, height) <= side and depth == 8 and colour in (PNG_GREY, PNG_RGB) and content[at:] == PNG_END
