"""The files of a plan and of its feedback, passed on in a form that cannot run as a page of the site."""

import re

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from plans.cache import details, freshness
from plans.feedback import files
from plans.models import PlanKey
from rabisite import manager
from rabisite.manager import ManagerError, NotFound, Rejected, wire
from rabisite.runtime import cleaning, db, markdown, rendering

_IMAGES = {f"image/{each}" for each in ("png", "jpeg", "gif", "webp", "avif", "bmp")}
_VIDEOS = {f"video/{each}" for each in ("mp4", "webm", "ogg", "quicktime")}
_SVG = "image/svg+xml"  # Harmless in an <img>, a page with scripts anywhere else: never served inline.
_RANGE = re.compile(r"bytes=\d{0,15}-\d{0,15}", re.ASCII)
_FAILED_DEPENDENCY = 424


def preview_of(attachment: wire.Attachment) -> str:
    """Which preview the panel draws: "image", "video", "markdown", or none."""
    kind = _type_of(attachment)
    if kind in _IMAGES or kind == _SVG:
        return "image"
    if kind in _VIDEOS:
        return "video"
    is_markdown = kind == "text/markdown" or attachment.name.lower().endswith((".md", ".markdown"))
    return "markdown" if is_markdown and attachment.size <= markdown.LIMIT else ""


def _type_of(attachment: wire.Attachment) -> str:
    return attachment.mime_type.partition(";")[0].strip().lower()


@require_GET
async def attachment(request: HttpRequest) -> HttpResponse:
    role_id, plan_id, wanted = (cleaning.identifier(request.GET.get(name, "")) for name in ("roleId", "planId", "id"))
    feedback_id = cleaning.identifier(request.GET.get("feedback", ""))
    as_preview = bool(request.GET.get("preview"))
    byte_range = request.headers.get("Range", "")
    try:
        key = PlanKey((await db.read(freshness.read)).source, role_id, plan_id)
        found = await db.read(_find, key, feedback_id, wanted)
        if feedback_id and (copy := await db.read(files.copy_of, key, feedback_id, int(wanted))) is not None:
            return _as_file(found, copy)
        api = await manager.open_api(key.source)
        reply = await api.attachment(role_id, plan_id, found.id, byte_range if _RANGE.fullmatch(byte_range) else "")
    except ManagerError as error:
        text = _("There is no such attachment.") if isinstance(error, NotFound) else str(error.problem)
        if as_preview:
            return await rendering.render(request, "plans/panel/preview.html", {"problem": text})
        status = error.status if isinstance(error, Rejected) and error.status in (404, 416) else _FAILED_DEPENDENCY
        return rendering.plain_text(text, status)
    if as_preview:
        return await rendering.render(request, "plans/panel/preview.html", _preview(reply.body))
    response = _as_file(found, reply.body)
    if reply.status == 206:
        response.status_code = 206
        response["Content-Range"] = reply.headers.get("content-range", "")
    return response


def _find(key: PlanKey, feedback_id: str, wanted: str) -> wire.Attachment:
    """A plan's file goes by its id. One of feedback goes by its position, since Rabi gives those no ids."""
    row = details.find(key)
    detail = row.cached_detail if row else None
    known: dict[str, wire.Attachment] = {}
    if detail and feedback_id:
        records = (each for each in detail.feedback if each.id == feedback_id)
        known = {str(position): file for each in records for position, file in enumerate(each.attachments, 1)}
    elif detail and detail.whole:
        known = {each.id: each for each in detail.whole.attachments}
    if wanted not in known:
        raise NotFound(404, "")
    return known[wanted]


def _preview(body: bytes) -> dict[str, str]:
    try:
        return {"text": body.decode("utf-8-sig")[: markdown.LIMIT]}
    except UnicodeDecodeError:
        return {"problem": _("There is no preview, because the file is not UTF-8 text.")}


def _as_file(found: wire.Attachment, body: bytes) -> HttpResponse:
    kind = _type_of(found)
    inline = kind in _IMAGES or kind in _VIDEOS
    name = "".join(filter(str.isprintable, found.name)) or "attachment"
    headers = {
        "Content-Type": kind if inline or kind == _SVG else "application/octet-stream",
        "Content-Disposition": content_disposition_header(not inline, name),
        "Content-Length": len(body),
        "Content-Security-Policy": "sandbox",
        "Accept-Ranges": "bytes",
        # The panel's addresses carry the file's digest.
        "Cache-Control": "private, max-age=3600",
    }
    return HttpResponse(body, headers=headers)
