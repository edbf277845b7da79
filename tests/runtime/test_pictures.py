import base64

import pytest
from PIL import ExifTags, Image

from rabisite.runtime import pictures
from tests.support.pictures import noise, opened, png, saved


def test_a_small_one_is_passed_on_as_it_is():
    assert base64.b64decode(pictures.fitted(png(), 1000).data) == png()


def test_eight_large_ones_fit_one_frame_together():
    found = pictures.prepared([("a", noise(900))] * 8, pictures.ROOM)
    assert len(found.shown) == 8
    assert sum(len(each.data) for each in found.shown) < 3 * 1024 * 1024


def test_a_phones_photo_is_turned_upright_and_made_smaller():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo = saved(Image.new("RGB", (4000, 3000)), "JPEG", exif=exif)
    assert opened(pictures.fitted(photo, pictures.ROOM).data).size == (1500, 2000)


def test_what_is_transparent_becomes_grey_so_that_white_marks_stay():
    clear = saved(Image.new("RGBA", (2100, 10), (0, 0, 0, 0)), "PNG")
    assert opened(pictures.fitted(clear, pictures.ROOM).data).getpixel((0, 0)) == (128, 128, 128)


def test_sixteen_bits_are_scaled_and_not_clipped():
    dark = saved(Image.new("I;16", (2100, 10), 64 * 256), "PNG")
    assert opened(pictures.fitted(dark, pictures.ROOM).data).getpixel((0, 0)) == (64, 64, 64)


@pytest.mark.parametrize(
    "content", [b"", b"<svg/>", noise(50)[:2000], saved(Image.new("1", (9000, 9000)), "PNG")], ids=range(4)
)
def test_one_that_is_broken_or_vast_is_left_out(content):
    assert pictures.prepared([("a", content)], pictures.ROOM) == pictures.Pictures((), ("a",))
