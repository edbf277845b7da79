"""A plan's attachments, passed on from the Manager in a form that cannot run as a page of the site."""

import re

from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from plans.cache import details, freshness
from plans.models import PlanKey
from rabisite import manager
from rabisite.manager import ManagerError, NotFound, Rejected, wire
from rabisite.runtime import db, markdown, rendering, typed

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
    role_id, plan_id, wanted = (typed.identifier(request.GET.get(name, "")) for name in ("roleId", "planId", "id"))
    as_preview = bool(request.GET.get("preview"))
    byte_range = request.headers.get("Range", "")
    try:
        key, found = await _find(role_id, plan_id, wanted)
        api = await manager.open_api(key.source)
        reply = await api.attachment(role_id, plan_id, wanted, byte_range if _RANGE.fullmatch(byte_range) else "")
    except ManagerError as error:
        text = _("There is no such attachment.") if isinstance(error, NotFound) else str(error.problem)
        if as_preview:
            return await rendering.render(request, "plans/panel/preview.html", {"problem": text})
        status = error.status if isinstance(error, Rejected) and error.status in (404, 416) else _FAILED_DEPENDENCY
        return HttpResponse(text, status=status, content_type="text/plain; charset=utf-8")
    if as_preview:
        return await rendering.render(request, "plans/panel/preview.html", {"text": _decoded(reply.body)})
    response = _as_file(found, reply.body)
    if reply.status == 206:
        response.status_code = 206
        response["Content-Range"] = reply.headers.get("content-range", "")
    return response


async def _find(role_id: str, plan_id: str, wanted: str) -> tuple[PlanKey, wire.Attachment]:
    key = PlanKey((await db.read(freshness.read)).source, role_id, plan_id)
    row = await db.read(details.find, key)
    whole = details.of(row).whole if row else None
    for each in whole.attachments if whole else ():
        if each.id == wanted:
            return key, each
    raise NotFound(404, "")


def _decoded(body: bytes) -> str:
    # Windows PowerShell saves text as UTF-16.
    encoding = "utf-16" if body.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return body[: markdown.LIMIT].decode(encoding, errors="replace")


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
