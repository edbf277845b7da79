import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.runtime import colours
from tests.support.paths import ROOT

COLOUR = st.binary(min_size=3, max_size=3).map(lambda rgb: "#" + rgb.hex())


@given(COLOUR, COLOUR, COLOUR)
def test_any_palette_is_readable_in_both_themes(accent, background, foreground):
    _, fill, text, dark_fill, dark_text = colours.themed(accent, background, foreground)
    assert min(colours.contrast(fill, text), colours.contrast(dark_fill, dark_text)) >= 4.5


def test_a_readable_palette_is_left_as_it_is():
    assert colours.themed("#ef6c52", "#fff1ed", "#b42318")[:3] == ("#ef6c52", "#fff1ed", "#b42318")
    assert colours.contrast("#000000", "#ffffff") == pytest.approx(21)


@pytest.mark.parametrize("bad", ["red", "#fff", "#16a34a;", "#16a34a\n", "url(x)", "#１６a34a"])
def test_only_six_hex_digits_are_a_colour(bad):
    assert colours.themed("#16a34a", bad, "#16a34a") == ()


def test_the_dark_surface_is_the_stylesheets():
    assert f"--surface: light-dark(#fff, {colours.DARK_SURFACE})" in (ROOT / "static/runtime/theme.css").read_text(
        "utf-8"
    )
