"""The files that went with feedback, read back for a page or for a model."""

from plans.models import PlanKey, SentFile, Submission
from rabisite import manager
from rabisite.manager import ManagerError, wire
from rabisite.runtime import db, pictures
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.pictures import Pictures
from rabisite.sessions.models import Message


def pictures_in(record: wire.Feedback) -> list[dict[str, object]]:
    """What a message keeps, to find them again."""
    return [
        {"position": position, "id": each.id, "name": each.name}
        for position, each in enumerate(record.attachments, 1)
        if pictures.is_named_as_one(each.name, each.mime_type)
    ]


def copy_of(key: PlanKey, feedback_id: str, position: int) -> bytes | None:
    """The site keeps one where the Manager does not give the file back."""
    sent = Submission.objects.of_plan(key).filter(feedback_id=feedback_id)
    found = SentFile.objects.filter(submission__in=sent, position=position).first()
    return bytes(found.content) if found else None


async def pictures_of(message: Message, room: int) -> Pictures:
    key = PlanKey(message.source, message.role_id, message.plan_id)
    files = []
    for each in message.picture_files:
        content = await db.read(copy_of, key, message.feedback_id, each["position"])
        files.append((each["name"], content or await _from_the_manager(key, each["id"])))
    return await in_thread(pictures.prepared, files, room)


async def _from_the_manager(key: PlanKey, attachment_id: str) -> bytes:
    try:
        api = await manager.open_api(key.source)
        return (await api.attachment(key.role_id, key.plan_id, attachment_id)).body
    except ManagerError:
        return b""
