import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from rabisite.runtime import exact


def read_back(text):
    """The text that a reader would reconstruct from the page."""
    soup = BeautifulSoup(f"<pre>{exact.render(text)}</pre>", "html.parser")
    for mark in soup.select("mark"):
        mark.replace_with(chr(int(mark.get_text().removeprefix("U+"), 16)))
    return soup.get_text()


def marks(text):
    return re.findall(r">U\+(\w+)</mark>", exact.render(text))


@given(st.text())
def test_every_character_can_be_read_back(text):
    assert read_back(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "src/*/*.tmp",
        "__init__.py",
        r"C:\Users\me\.ssh",
        "[then]: <rm -rf>",
        "a  b\n\tc\r\nd",
        "全角　空格",
        "❤️ 👩🏽‍💻 🏳️‍🌈",
    ],
)
def test_ordinary_text_is_left_as_it_is(text):
    assert marks(text) == []
    assert read_back(text) == text


@pytest.mark.parametrize(
    "code",
    ["202E", "2066", "200B", "200D", "FEFF", "00AD", "00A0", "2028", "3164", "FE0F", "E0041", "001B", "000D", "2800"],
)
def test_a_character_without_a_shape_is_named(code):
    assert marks(f"a{chr(int(code, 16))}b") == [code]


def test_nothing_hides_behind_an_emoji():
    assert marks("❤\ufe0f\ufe0f\ufe01\u200dx") == ["FE0F", "FE01", "200D"]
