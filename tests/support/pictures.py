import base64
import io
import random

from PIL import Image


def png(side=8, colour="red"):
    return saved(Image.new("RGB", (side, side), colour), "PNG")


def noise(side=600):
    """A picture that does not compress: 600 gives a megabyte."""
    return saved(Image.frombytes("RGB", (side, side), random.Random(side).randbytes(3 * side * side)), "PNG")


def attached(content, name="shot.png"):
    return {"files": (name, content, "image/png")}


def opened(data):
    return Image.open(io.BytesIO(base64.b64decode(data)))


def saved(image, kind, **options):
    written = io.BytesIO()
    image.save(written, kind, **options)
    return written.getvalue()
