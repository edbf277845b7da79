"""Static files travel small, and only when they have changed."""

import gzip

import brotli
import pytest
import rcssmin
from django.conf import settings
from django.test import RequestFactory
from pygments.lexers import JavascriptLexer
from pygments.token import Token

from rabisite.runtime.static_files import StaticFiles

STYLE = "runtime/theme.css"


def get(name, **headers):
    return StaticFiles().answer(RequestFactory().get(f"/static/{name}", **headers))


@pytest.mark.parametrize(
    ("accepted", "encoding", "unpack"),
    [("gzip, br", "br", brotli.decompress), ("gzip", "gzip", gzip.decompress), ("", None, bytes)],
)
def test_it_compresses_as_the_browser_allows_and_knows_its_etag_again(accepted, encoding, unpack):
    answer = get(STYLE, HTTP_ACCEPT_ENCODING=accepted)
    assert answer.get("Content-Encoding") == encoding
    source = (settings.ASSETS_DIR / "static" / STYLE).read_bytes()
    assert unpack(answer.content) == (rcssmin.cssmin(source) if encoding else source)
    assert int(answer["Content-Length"]) == len(answer.content)
    assert get(STYLE, HTTP_ACCEPT_ENCODING=accepted, HTTP_IF_NONE_MATCH=answer["ETag"]).status_code == 304


def texts_in(script):
    return "".join(text for kind, text in JavascriptLexer().get_tokens(script.decode()) if kind in Token.String)


def test_making_a_script_small_changes_none_of_its_texts():
    """The minifier does not know a template literal within another."""
    folder = settings.ASSETS_DIR / "static"
    for file in folder.rglob("*.js"):
        sent = gzip.decompress(get(file.relative_to(folder).as_posix(), HTTP_ACCEPT_ENCODING="gzip").content)
        assert len(sent) < file.stat().st_size
        assert texts_in(sent) == texts_in(file.read_bytes()), file.name


def test_it_leaves_ranges_and_pictures_alone():
    part = get(STYLE, HTTP_ACCEPT_ENCODING="br", HTTP_RANGE="bytes=0-9")
    assert (part.status_code, len(part.content)) == (206, 10)
    assert "Content-Encoding" not in get("runtime/icon-192.png", HTTP_ACCEPT_ENCODING="br")


def test_only_what_can_run_by_itself_carries_the_policy(builtin):
    names = (STYLE, "runtime/site.js", "service-worker.js", "runtime/logo.svg", "absent.js")
    headers = {name: builtin.http.get(f"/static/{name}").headers for name in names}
    assert [name for name in names if "content-security-policy" in headers[name]] == list(names[2:])
    assert {each["x-content-type-options"] for each in headers.values()} == {"nosniff"}
