import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from rabisite.runtime import markdown

PIECES = ["<script>", "<b hx-get=x>", "[a](", "![a](", "javascript:x", "/admin/", "http://h/x", ")", "`", "```", "\n"]
PIECES += ["**", "：", "字", '"', "<", ">", "|a|\n|:-|\n", "&#106;", " "]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_nothing_in_it_can_act_or_load(text):
    for element in BeautifulSoup(markdown.render(text), "html.parser").find_all():
        assert element.name not in ("script", "img", "b", "style")
        assert element.attrs.keys() <= {"href", "rel", "target", "tabindex", "start"}
        assert element.get("href", "http:").startswith(("http:", "https:", "mailto:"))


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**注意：**请先备份", "<p><strong>注意：</strong>请先备份</p>"),
        ("`**注意：**请`", "<p><code>**注意：**请</code></p>"),
        ("<i>x</i>", "<p>&lt;i&gt;x&lt;/i&gt;</p>"),
    ],
)
def test_it_renders(text, html):
    assert markdown.render(text).strip() == html


def test_a_remote_image_becomes_a_link():
    link = BeautifulSoup(markdown.render("![chart](https://h.example/c.png)"), "html.parser").a
    assert (link["href"], link.text) == ("https://h.example/c.png", "chart")
