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


@pytest.mark.parametrize(
    "text",
    [
        "|a" * 250 + "\n" + "|-" * 250 + "\n" + "|b\n" * 250,
        "|a" * 250 + "\r" + "|-" * 250 + "\r" + "b\r" * 250,
        "> " + "|a" * 250 + "\n> " + "|-" * 250 + "\n" + "> b\n" * 250,
        "[a]: https://example.org/" + "x" * 4000 + "\n\n" + "[a] " * 900,
    ],
    ids=["sparse table", "with CR", "in a quote", "repeated reference"],
)
def test_the_html_stays_in_proportion_to_its_text(text):
    assert len(markdown.render(text)) < 5 * len(text)
    assert len(markdown.plain(text)) < 2 * len(text)


def test_an_ordinary_table_with_a_short_row_is_a_table():
    assert markdown.render("| a | b |\n| - | - |\n| 1 |\n| 2 | 3 |").count("<td>") == 4
