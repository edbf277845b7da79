"""A model's arguments, checked before anything is sent."""

import contextlib
import json
from urllib.parse import unquote

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.runtime import paths
from rabisite.tools import hooks, requests, skills
from rabisite.tools.requests import InvalidArguments
from tests.support.cases import table

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
NAMES = st.sampled_from(["method", "path", "bodyJson", "bodyText", "bodyBase64", "requestHeadersJson", "requestJson"])
SOURCE = {"agentAdapter": "dsh", "sessionId": "me"}


@pytest.mark.cases
@table("api-path")
def test_a_path_stays_on_the_manager(case):
    try:
        found = {"ok": True, "path": requests.checked_path(case["input"])}
    except InvalidArguments as refusal:
        found = {"ok": False, "reason": refusal.check}
    assert found == case["expected"]


@pytest.mark.cases
@table("skill-name")
def test_a_skill_has_a_name_that_the_host_takes(case):
    assert skills.name_of(case["input"]["roleId"], case["input"]["skillId"]) == case["expected"]


@given(st.lists(st.sampled_from([*"/.@:%?\\a枫", "..", "%2e", "%2F", "%25", "//"]), max_size=10).map("".join))
def test_no_accepted_path_leaves_the_origin_or_climbs(rest):
    with contextlib.suppress(InvalidArguments):
        url = httpx.URL("http://127.0.0.1:1" + requests.checked_path("/api" + rest))
        assert (url.host, url.port, url.path[:4], ".." in unquote(url.path).split("/")) == (
            "127.0.0.1",
            1,
            "/api",
            False,
        )


@given(JSON | st.dictionaries(NAMES, JSON | JSON.map(json.dumps) | st.sampled_from(["POST", "/api/x"])))
def test_any_arguments_give_a_request_or_a_message(arguments):
    for check in (requests.for_any, requests.for_send, requests.for_threads):
        try:
            assert check(arguments).path.startswith("/")
        except InvalidArguments as refusal:
            assert str(refusal)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": 5}, "method must be a string"),
        ({"method": "GET /x"}, "must be an HTTP method"),
        ({"path": None}, "path is required"),
        ({"url": "/x"}, "no argument 'url'"),
        ({"bodyJson": {"a": 1}}, "Serialise the JSON first"),
        ({"bodyJson": "{a: 1}"}, "not valid JSON"),
        ({"bodyJson": "NaN"}, "not valid JSON"),
        ({"bodyJson": "{}", "bodyText": ""}, "one body, not bodyJson and bodyText"),
        ({"method": "get", "bodyText": "x"}, "GET takes no body"),
        ({"bodyBase64": "abc"}, "padded base64"),
        ({"bodyBase64": "枫"}, "padded base64"),
        ({"bodyText": "[hidden by rabisite]"}, "overwrite a secret"),
        ({"requestHeadersJson": "[]"}, "must be a JSON object"),
        ({"requestHeadersJson": '{"A": "1", "A": "2"}'}, "given twice"),
        ({"requestHeadersJson": '{"If-Match": "1", "if-match": "2"}'}, "given twice"),
        ({"requestHeadersJson": '{"A b": "1"}'}, "not a header name"),
        ({"requestHeadersJson": '{"A": "1\\r\\nB: 2"}'}, "on one line"),
        ({"requestHeadersJson": '{"A": "枫"}'}, "ASCII"),
        ({"requestHeadersJson": '{"A": 1}'}, "must be a string"),
        ({"requestHeadersJson": '{"Host": "elsewhere"}'}, "set by the connection"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(InvalidArguments, match=message):
        requests.for_any({"method": "POST", "path": "/api/x"} | changes)


def threads(**body):
    return requests.for_threads({"requestJson": json.dumps(body)})


def test_the_legacy_source_becomes_the_message_source():
    request = threads(action="send", deliverySource=SOURCE, sourceThreadId="me", sourceAgentType="plan_agent")
    body = json.loads(request.body)
    assert body["messageSource"] == SOURCE | {"type": "agent", "sessionName": "me", "agentType": "plan_agent"}
    assert ("deliverySource" in body, request.is_write, threads(action="list").is_write) == (False, True, False)


@pytest.mark.parametrize(
    "body",
    [
        {"messageSource": SOURCE, "deliverySource": SOURCE | {"sessionId": "you"}},
        {"messageSource": SOURCE, "sourceThreadId": "you"},
        {"messageSource": SOURCE | {"agentAdapter": " "}},
        {"deliverySource": "me"},
    ],
)
def test_a_source_that_is_half_written_or_at_odds_is_refused(body):
    with pytest.raises(InvalidArguments, match="messageSource"):
        threads(action="send", **body)


@pytest.mark.parametrize(
    ("workspace", "path", "expected"),
    [
        ("/srv/orchard", "src/App.py", "src/App.py"),
        ("/srv/orchard/", " /srv/orchard/a/../B.md ", "B.md"),
        ("/", "etc/x", "etc/x"),
        ("D:\\Code\\Shop", "d:/code/shop/Src\\库存.py", "Src/库存.py"),
        ("D:\\Work\\Shop", ".\\Src\\A.py", "Src/A.py"),
        ("\\\\nas\\share", "\\\\NAS\\Share\\A.txt", "A.txt"),
        *(("/srv/orchard", each, "") for each in ("../x", "/srv/orchard2/x", "/etc/passwd", ".", "", "~/x", "C:\\x")),
        ("D:\\Work", "E:\\Work\\x", ""),
        ("D:\\Work", "E:x", ""),
        ("", "x", ""),
    ],
)
def test_only_a_file_inside_the_workspace_has_a_relative_path(workspace, path, expected):
    assert paths.inside(workspace, path) == expected


@pytest.mark.parametrize("bulk", ["库" * 300_000, ["\x01" * 90] * 5000, {str(n): n for n in range(60_000)}], ids=type)
def test_a_hooks_payload_is_trimmed_to_the_managers_limit(bulk):
    event = hooks.HookEvent(
        "PostToolUse", "s", details={"toolName": "write", "toolInput": {"x": bulk}, "sessionId": "other"}
    )
    payload = hooks.payload(event)
    assert len(json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode()) <= 256 * 1024
    assert (payload["toolName"], payload["sessionId"]) == ("write", "s")
