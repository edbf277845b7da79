"""Reading a request in front of Django."""

from unittest.mock import AsyncMock

from rabisite.runtime import rawhttp


async def test_a_body_that_comes_in_parts_is_read_whole():
    parts = [{"body": b"one ", "more_body": True}, {"more_body": True}, {"body": b"two"}]
    assert await rawhttp.body(AsyncMock(side_effect=parts)) == b"one two"
