"""Pictures in a form and size that every agent passes on to its model."""

import base64
import io
import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from PIL.Image import Image

AT_ONCE = 8
ROOM = 2200 * 1024  # bytes for all of them. In base64 that fits a frame to the bridge, which has 4 MiB.

_LONGEST_SIDE = 2000  # Claude refuses more, once a conversation holds many pictures.
_PIXEL_LIMIT = 60_000_000  # A larger one would take hundreds of megabytes to open.
_TAKEN_AS_THEY_ARE = ("PNG", "JPEG", "WEBP", "GIF")
_READ = (*_TAKEN_AS_THEY_ARE, "AVIF", "BMP", "TIFF")


class Picture(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    media_type: str
    data: str  # base64
    name: str = ""


@dataclass(frozen=True)
class Pictures:
    shown: tuple[Picture, ...] = ()
    left_out: tuple[str, ...] = ()  # the names of those that could not be read


def is_named_as_one(name: str, media_type: str = "") -> bool:
    """An SVG is text, which a model reads better as that."""
    media_types = (media_type.lower(), mimetypes.guess_type(name)[0] or "")
    return any(each.startswith("image/") and "svg" not in each for each in media_types)


def can_be_read(content: bytes) -> bool:
    """As far as its header shows."""
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(content), formats=_READ)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return False
    return image.width * image.height <= _PIXEL_LIMIT


def prepared(files: Sequence[tuple[str, bytes]], room: int) -> Pictures:
    """`files` are names with their content. They share the room evenly."""
    found = [(name, fitted(content, room // len(files), name)) for name, content in files]
    shown = tuple(picture for _name, picture in found if picture)
    return Pictures(shown, tuple(name for name, picture in found if picture is None))


def fitted(content: bytes, room: int, name: str = "") -> Picture | None:
    """None if it is no picture. A broken one must not be passed on, since a model then refuses every later request."""
    from PIL import ExifTags, Image, ImageOps  # Most sites never need these 10 MB.

    try:
        image = Image.open(io.BytesIO(content), formats=_READ)
        if image.width * image.height > _PIXEL_LIMIT:
            return None
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        is_small = len(content) <= room and max(image.size) <= _LONGEST_SIDE
        if image.format in _TAKEN_AS_THEY_ARE and is_upright and is_small:
            image.load()
            return Picture(Image.MIME[image.format], base64.b64encode(content).decode(), name)
        smaller = image.convert("I").point(lambda value: value / 256).convert("L") if "16" in image.mode else image
        smaller.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        upright = ImageOps.exif_transpose(smaller).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    # JPEG has no transparency. On grey, both black and white marks stay visible.
    opaque = Image.alpha_composite(Image.new("RGBA", upright.size, "grey"), upright).convert("RGB")
    return Picture("image/jpeg", base64.b64encode(_jpeg_within(opaque, room)).decode(), name)


def _jpeg_within(image: "Image", room: int) -> bytes:
    while True:
        written = io.BytesIO()
        image.save(written, "JPEG", quality=85)
        side = max(image.size) * 3 // 4
        if written.tell() <= room or side < 1:
            return written.getvalue()
        image.thumbnail((side, side))
