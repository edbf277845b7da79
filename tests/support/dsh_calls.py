"""Tool calls that DSH's scripted model makes."""

import json
import struct
import zlib

from tests.support.agent import unique
from tests.support.model import Call

OPTIONS = [{"label": "Pears"}, {"label": "Plums"}]
QUESTION = Call("ask_user_question", {"questions": [{"id": "q", "question": "Which fruit?", "options": OPTIONS}]})

RABI_TOOLS = ["rabiroute_agent_send", "rabiroute_agent_threads", "rabiroute_manager_api", "rabiroute_plan_resources"]
PLANS = "/api/roles/default/plans"


def picture():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, rows = struct.pack(">IIBBBBB", 8, 8, 8, 2, 0, 0, 0), (b"\0" + b"\xc0\x30\x30" * 8) * 8
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def api(method, path, body, **headers):
    headers = json.dumps({"Idempotency-Key": unique("key")} | headers)
    return Call(
        RABI_TOOLS[2], {"method": method, "path": path, "bodyJson": json.dumps(body), "requestHeadersJson": headers}
    )
