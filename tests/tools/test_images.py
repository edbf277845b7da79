import base64
import json

import pytest

from rabisite.manager import Reply
from rabisite.tools import images
from tests.support import pictures

SHOT = {"mimeType": "image/png", "data": base64.b64encode(pictures.png()).decode(), "width": 8}


def declared(body, declaration):
    headers = {"content-type": "application/json", images.DECLARATION: json.dumps(declaration)}
    return Reply(200, headers, json.dumps(body).encode())


def at(*pointers):
    return [{"type": "image", "path": each} for each in pointers]


def test_each_declared_image_is_taken_once_and_the_rest_stays():
    body = {"data": {"a/b": [SHOT, SHOT], "undeclared": SHOT}}
    reply, found = images.taken_from(declared(body, at("/data/a~1b/0", "/data/a~1b/0", "/data/a~1b/1")))
    assert [each.data for each in found] == [SHOT["data"]]
    assert reply.json == {"data": {"a/b": [SHOT | {"data": "[image 1]"}] * 2, "undeclared": SHOT}}


@pytest.mark.parametrize("declaration", [at("/nothing"), at("/shot/width/1"), at("/svg"), at("/bad"), {}, [7], "x"])
def test_a_wrong_declaration_changes_nothing(declaration):
    body = {"shot": SHOT, "svg": SHOT | {"mimeType": "image/svg+xml"}, "bad": SHOT | {"data": "图"}}
    reply = declared(body, declaration)
    assert images.taken_from(reply) == (reply, [])


def test_a_whole_answer_may_be_an_image_and_a_broken_one_is_named():
    _reply, [image] = images.taken_from(Reply(200, {"content-type": "image/png"}, pictures.noise(1200)))
    assert pictures.opened(image.data).size == (1200, 1200)
    reply, found = images.taken_from(Reply(200, {"content-type": "image/jpeg"}, bytes(3000)))
    assert found == []
    assert "cannot be read" in reply.json["data"]
