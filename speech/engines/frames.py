"""Messages between the site and an engine's process: MessagePack, each after its length."""

from typing import IO, Any

import msgspec

_PREFIX = 4


def write(pipe: IO[bytes], message: dict[str, Any]) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(len(body).to_bytes(_PREFIX) + body)
    pipe.flush()


def read(pipe: IO[bytes]) -> dict[str, Any]:
    length = int.from_bytes(pipe.read(_PREFIX))
    body = pipe.read(length)
    if not 0 < len(body) == length:
        raise EOFError
    return msgspec.msgpack.decode(body, type=dict[str, Any])
