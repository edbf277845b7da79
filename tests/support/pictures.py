import base64
import io
import random

from PIL import Image


def png(side=8, colour="red"):
    return _saved(Image.new("RGB", (side, side), colour))


def noise(side=600):
    """A picture that does not compress: 600 gives a megabyte."""
    return _saved(Image.frombytes("RGB", (side, side), random.Random(side).randbytes(3 * side * side)))


def attached(content, name="shot.png"):
    return {"files": (name, content, "image/png")}


def opened(data):
    return Image.open(io.BytesIO(base64.b64decode(data)))


def _saved(image):
    written = io.BytesIO()
    image.save(written, "PNG")
    return written.getvalue()
