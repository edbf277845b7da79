"""A stand-in for either Manager version. It logs every request, and removes no duplicates from that log."""

import base64
import hashlib
import json
import queue
import threading
import uuid
from datetime import UTC, datetime, timedelta

from tests.support import activity, shapes
from tests.support.sounds import Speech
from tests.support.waiting import wait_for
from tests.support.wire_server import Response, WireServer

SECRET = "route-token-that-must-not-leak"
VERSIONS = ["newer", "0.2.0"]


def ok(data, status=200, **headers):
    return Response({"code": 0, "data": data}, status, headers)


def failure(status, message="No.", **more):
    return Response({"code": -1, "message": message, **more}, status)


class StandIn:
    def __init__(self, version="newer"):
        self.speech = Speech()
        self.version, self.guid, self.run = version, str(uuid.uuid4()), 1
        self.watcher = True
        self.personas = {"Mika": "shop"}  # Their routes.
        self.workspace = shapes.WORKSPACE
        self.sessions, self.plans, self.feedback, self.history, self.files = {}, {}, {}, {}, {}
        self.working = set()
        self.delivery = "delivered"
        self.requests = []
        self.fault = lambda request: None  # May answer in the Manager's place.
        # The host's sessions, if it reaches a host. It is asked for them by a timer, so they have a log of their own.
        self.threads, self.thread_requests, self.thread_fault = None, [], lambda request: None
        self.skills, self.hook = {}, lambda event: {}  # by (persona, id); and the data of an answer
        self.advancement = None  # The settings of Rabi's own, if it has that.
        self.released = threading.Event()  # Ends every `freeze`.
        self._streams, self.clock, self._lock = [], datetime.now(UTC) - timedelta(hours=1), threading.RLock()
        self._server = WireServer(self._respond)
        self.origin = self._server.origin

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.released.set()
        self.go_down()
        self._server.stop()

    # What a test does to it

    def put(self, plan_id, session_id=None, *, persona="Mika", role="execution", announce=True, **fields):
        plan = {"id": plan_id, "title": f"Plan {plan_id}", "focus": "The focus", "role": role, "keywords": ["shop"]}
        plan |= {"steps": shapes.steps(), "currentStepId": "do", "createdAt": self._now()}
        self.plans[persona, plan_id] = plan | {"taskBinding": session_id and shapes.binding(session_id)}
        self.change(plan_id, persona=persona, announce=announce, **fields)

    def put_gated(self, plan_id, session_id, **step):
        self.put(plan_id, session_id, role="approval", steps=shapes.steps(approvalRequest=shapes.REQUEST, **step))

    def change(self, plan_id, *, persona="Mika", announce=True, **fields):
        with self._lock:
            before = self.plans[persona, plan_id]
            self.plans[persona, plan_id] = before | {"updatedAt": self._now()} | fields
            self.history.setdefault((persona, plan_id), []).append(self.plans[persona, plan_id])
        if announce:
            self.announce(plan_id, persona)

    def delete(self, plan_id, persona="Mika"):
        del self.plans[persona, plan_id]
        self.announce(plan_id, persona)

    def announce(self, plan_id, persona="Mika"):
        if self.version == "newer":
            self.emit("plan_changed", roleId=persona, planId=plan_id)
        elif self.watcher:
            for path in (f"plans/items/active/{plan_id}.json", f"plans/history/{plan_id}.jsonl"):
                self.emit("persona_sync_manifest_changed", kind="updated", roleId=persona, path=path)

    def say(self, plan_id, record, persona="Mika"):
        now = self._now()
        records = self.feedback.setdefault((persona, plan_id), {})
        records[record["id"]] = {"createdAt": now} | records.get(record["id"], {}) | record | {"updatedAt": now}
        self.emit("plan_feedback_changed", roleId=persona, planId=plan_id, feedbackId=record["id"])
        return records[record["id"]]

    def emit(self, name, **data):
        self.emit_raw(f"event: {name}\ndata: {json.dumps(data)}\n\n".encode())

    def emit_raw(self, frame):
        for stream in list(self._streams):
            stream.put(frame)

    def freeze(self):
        wait_for(self.released)
        return Response(status=None)

    def go_down(self):
        self.emit_raw(None)
        self._server.stop(keep_port=True)

    def come_back(self):
        self.run += 1
        self._server.stop()
        self._server = WireServer(self._respond, self._server.server_port)

    # What a test asks of it

    def seen(self, method=None, ending=""):
        return [each for each in self.requests if method in (None, each.method) and each.path.endswith(ending)]

    def plan_reads(self):
        return [each for each in self.seen("GET") if "/plans" in each.path]

    @property
    def open_connections(self):
        return len(self._server.open)

    @property
    def identity(self):
        return {"applicationGenerationId": f"generation-{self.run}", "managerInstanceId": f"instance-{self.run}"}

    # Its routes

    def _respond(self, request):
        if request.path == "/api/agent/threads":
            self.thread_requests.append(request)
            return self.thread_fault(request) or self._about_threads(request.body)
        self.requests.append(request)
        return self.fault(request) or self.route(request)

    def route(self, request):
        match request.method, request.path.split("/")[1:]:
            case "GET", ["meta"]:
                return Response(self._meta())
            case "GET", ["api", "events"]:
                self._streams.append(queue.Queue())
                return Response(self._stream(self._streams[-1]), headers={"Content-Type": "text/event-stream"})
            case _, ["api", "speech", *parts]:
                return self.speech.route("/".join(parts), request)
            case "GET", ["api", "personas"]:
                return Response({"code": 0, "personas": [self._persona(*each) for each in self.personas.items()]})
            case "GET", ["api", "gateways"]:
                return Response([self._gateway(*each) for each in self.personas.items() if each[1]])
            case "GET", ["api", "codex-hook", "sessions"]:
                return ok({"sessions": [{"sessionId": key, "roleId": role} for key, role in self.sessions.items()]})
            case "GET", ["api", "codex-hook", "sessions", key]:
                return ok({"sessionId": key, "roleId": self.sessions[key]} if key in self.sessions else None)
            case "PUT", ["api", "codex-hook", "sessions", *parts]:
                self.sessions["/".join(parts)] = request.body["roleId"]
                return ok(request.body)
            case "POST", ["api", "codex-hook", "context"]:
                return ok(self.hook(request.body))
            case "GET", ["api", "roles", _, "plan-statuses"] if self.version == "newer":
                return ok(self._catalogue())
            case "GET", ["api", "roles", _, "plan-advance", "settings"] if self.advancement:
                return ok({"policy": self.advancement, "revision": "r1"})
            case "PUT", ["api", "roles", _, "plan-advance", "settings"] if request.body["revision"] == "r1":
                self.advancement = request.body["policy"]
                return ok({})
            case "GET", ["api", "roles", role, "skills"]:
                return ok([self._skill(*key) | {"content": ""} for key in self.skills if key[0] == role])
            case "GET", ["api", "roles", role, "skills", key] if (role, key) in self.skills:
                return ok(self._skill(role, key))
            case "GET", ["api", "roles", role, "plans"]:
                return ok(self._page(role, request))
            case "GET", ["api", "roles", _, "plan-agents", "status"]:
                return ok({"items": [self._agents(plan_id) for plan_id in request.query["planId"]]})
            case method, ["api", "roles", role, "plans", plan_id, *rest] if (role, plan_id) in self.plans:
                with self._lock:
                    return self._about_plan(request, method, (role, plan_id), rest)
        return failure(404, "Not found.")

    def _about_plan(self, request, method, key, rest):
        records = list(self.feedback.get(key, {}).values())[::-1]
        etag = f'"{self.plans[key]["updatedAt"]}-{max((each["updatedAt"] for each in records), default="")}"'
        if method != "GET" and self.version == "newer" and request.headers["If-Match"] != etag:
            return failure(412, reason="revision_conflict", commitState="not_started")
        match method, rest:
            case "GET", []:
                whole = shapes.detail(self.plans[key], self.version) | {"approval": {"count": len(records)}}
                return ok(whole, **{"ETag": etag} if self.version == "newer" else {})
            case "PATCH", [] if self._has_too_many_files(request.body.get("attachments", [])):
                return failure(400, "Too many attachments.")
            case "PATCH", []:
                self.change(key[1], persona=key[0], **self._as_stored(key, request.body))
                return ok({})
            case "GET", ["feedback"]:
                return ok({"count": len(records), "records": records})
            case "POST", ["feedback"]:
                return ok(self._take_feedback(key, request.body), 202)
            case "GET", ["history"]:
                return ok({"records": self._history(key)})
            case "GET", ["attachments", name] if name in self.files:
                return Response(self.files[name], headers={"Content-Type": "text/html"})
        return failure(404, "Not found.")

    def _has_too_many_files(self, entries):
        """0.2.0 counts all of a plan's files, and the newer Manager only those that are being uploaded."""
        return sum(self.version == "0.2.0" or "contentBase64" in each for each in entries) > 8

    def _as_stored(self, key, changes):
        """Uploads become descriptions, and 0.2.0 drops what it does not know."""
        known = {each["id"]: each for each in self.plans[key].get("attachments", [])}
        stored = dict(changes)
        if "attachments" in changes:
            stored["attachments"] = [known.get(each["id"]) or self._upload(each) for each in changes["attachments"]]
        if "steps" in changes and self.version == "0.2.0":
            stored["steps"] = [{**step, "resourceRecords": []} for step in changes["steps"]]
        return stored

    def _upload(self, entry):
        content = self.files[entry["id"]] = base64.b64decode(entry["contentBase64"])
        return {
            "id": entry["id"],
            "name": entry["name"],
            "size": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
        }

    def _catalogue(self):
        statuses = [
            {
                "key": key,
                "label": key,
                "labelEn": english,
                "descriptionEn": f"Means {role}.",
                "terminal": role in ("completed", "closed"),
            }
            for role, (key, english, *_) in shapes.STATUSES.items()
        ]
        return {"statuses": statuses, "roles": {role: each[0] for role, each in shapes.STATUSES.items()}}

    def _skill(self, role, key):
        skill = {
            "id": key,
            "title": key.title(),
            "summary": "When needed",
            "status": "active",
            "content": f"Body of {key}",
        }
        return skill | self.skills[role, key]

    def _about_threads(self, body):
        if self.threads is None:
            return failure(400, "DSH is not running.")
        found = {key: {"id": key, "cwd": self.workspace} | fields for key, fields in self.threads.items()}
        if body["action"] == "list":
            start, end = body.get("offset", 0), body.get("offset", 0) + body.get("limit", 100)
            page = {"threads": list(found.values())[start:end], "nextOffset": end if end < len(found) else None}
            return Response({"code": 0} | page)
        if body.get("threadId") not in found:
            return failure(400, "DSH session was not found.", error={"stage": "request"})
        answer = {"code": 0, "thread": found[body["threadId"]], "owner": "desktop"}
        return Response(answer, 202 if body["action"] == "send" else 200)

    def _take_feedback(self, key, body):
        delivery = self.delivery if body.get("notifyAgent", True) else "record_only"
        record = self.say(key[1], body | {"id": body["feedbackId"], "deliveryStatus": delivery}, key[0])
        if (self.version, body["kind"], self.plans[key]["role"]) == ("newer", "approval_suggestion", "approval"):
            self.change(key[1], persona=key[0], role="approved")  # Whatever the answer was.
        return record

    def _history(self, key):
        plans = [shapes.detail(each, self.version) for each in self.history[key]]
        return [
            {"kind": "updated" if before else "created", "recordedAt": after["updatedAt"], "after": after}
            | ({"before": before} if before else {})
            for before, after in zip([None, *plans], plans, strict=False)
        ]

    def _page(self, role, request):
        plans = [plan for (its, _), plan in list(self.plans.items()) if its == role]
        if query := request.param("query").lower():
            plans = [each for each in plans if query in self._text_of(each)]
        plans.sort(key=lambda plan: plan["updatedAt"], reverse=True)
        start = int(request.param("cursor", "0"))
        end = start + min(250, int(request.param("limit")))
        shape = shapes.summary if request.param("detail") == "summary" else shapes.detail
        items = [shape(plan, self.version) for plan in plans[start:end]]
        return {"items": items, "total": len(plans), "nextCursor": str(end) if end < len(plans) else ""}

    def _text_of(self, plan):
        return json.dumps(shapes.detail(plan, self.version), ensure_ascii=False).lower()

    def _meta(self):
        meta = {"version": self.version, "rabiGuid": self.guid, "health": {"state": "healthy"}}
        if self.version == "0.2.0":
            return meta | {"managerAutostart": self.watcher, "managerRuntime": {"pid": self.run, "startedAt": "then"}}
        return meta | self.identity | {"health": {"state": "healthy", "live": True, "requiredReady": True}}

    def _persona(self, role, route):
        return {"personaId": role, "name": role, "routes": [{"routeId": route, "enabled": True}] if route else []}

    def _gateway(self, role, route):
        states = {"dsh": {"monitorThreadCwd": self.workspace}}
        return {"id": route, "agentRoleId": role, "agentAdapters": ["dsh"], "agentStates": states, "token": SECRET}

    def _agents(self, plan_id):
        state = {"agentStatus": "working" if plan_id in self.working else "idle"}
        return {"planId": plan_id, "taskAgent": state, "secretaryAgent": {"agentStatus": "idle"}}

    def _stream(self, frames):
        try:
            frame = b"retry: 3000\n\nevent: ready\ndata: {}\n\n"
            while frame is not None:
                yield frame
                try:
                    with activity.resting(lambda: frames.unfinished_tasks):
                        frame = frames.get(timeout=15)
                    frames.task_done()
                except queue.Empty:
                    frame = b": keepalive\n\n"
        finally:
            self._streams.remove(frames)

    def _now(self):
        with self._lock:
            self.clock += timedelta(milliseconds=1)
            return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")
