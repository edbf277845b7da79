"""Reaching a session in a terminal: through its agent where that has a way in, or else through its listener."""

from datetime import timedelta

from django.utils import timezone

from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import answers, catalogue, message_cards, requests, topics
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local_driver import Circumstances, LocalDriver
from rabisite.sessions.models import Message, Request, Session
from rabisite.sessions.terminals import listeners, replies, watcher
from rabisite.sessions.terminals.replies import HookReply

State, Place = Message.State, Message.Place

_CONFIRMATION_SECONDS = 10
_WRITING_TAKES = timedelta(seconds=10)  # The agent writes its transcript a little after the hook.


class TerminalDriver(LocalDriver):
    async def refresh(self, session: Session) -> None:
        await watcher.look(session)

    def carries_pictures(self, session: Session) -> bool:
        return self.agent.wakes_with_pictures(session.local)

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        reply = replies.of(session.session_id)
        if reply and not message.command and not session.can_be_woken:
            await self._put_into_hook(reply, session, message)
            return
        if not await self._is_ready_to_wake(session, message):
            raise AgentError(Fault.ASLEEP)
        prompt = message_cards.prompt_of(message)
        if self.agent.can_wake(session.local):
            if self.agent.wakes_by_queue(session.local):
                await db.write(message.move, State.SENDING, [State.SENDING], place=Place.QUEUE)
            await self.agent.wake(session.local, prompt)
        else:
            if prompt.pictures:
                prompt = await in_thread(self.agent.for_its_listener, prompt)
            await listeners.offer(message, prompt)
        await db.write(message.note_carried_pictures)

    async def answer(self, session: Session, request: Request) -> None:
        if request.channel == requests.HOOK:
            await answers.hand_over(request)
        else:
            await self.agent.answer(session.local, request.agent_ask, request.agent_answer)

    async def stop(self, session: Session) -> None:
        if session.where.is_listening:
            await answers.order_stop(session, answers.TAKING_SECONDS)
        else:
            await self.agent.stop(session.local)

    async def examine(self, session: Session, message: Message) -> tuple[str, Circumstances]:
        found, sent_at = await self.look_in_transcript(session, message), message.started_at
        is_recent = timezone.now() - sent_at < _WRITING_TAKES
        has_moved_on = session.updated_at is not None and session.updated_at > sent_at
        is_overdue = has_moved_on or found == Place.QUEUE or message.state != State.HANDED
        may_still_come = self.agent.has_hidden_queue and message.place == Place.QUEUE
        if session.is_in_turn and session.can_be_woken:  # It may wait there for a tool, or for the turn's end.
            may_still_come = True
        return found, Circumstances(
            # Without a transcript, the only proof is that the model has spoken since.
            is_answered=not found and message.state == State.HANDED and session.has_spoken_since(sent_at),
            # The hook that starts the turn may come a moment after the transcript's line.
            is_in_turn=session.is_in_turn or (is_recent and not session.has_ended_since(sent_at)),
            has_queue=session.reported != Session.State.ENDED,
            is_final=is_overdue and not is_recent and not may_still_come,
        )

    async def _put_into_hook(self, reply: HookReply, session: Session, message: Message) -> None:
        text = message_cards.for_a_terminal(message)
        reply.put(message.delivery_id, text)
        # The hook confirms what it has passed on, perhaps to another process.
        unconfirmed = Message.objects.filter(pk=message.pk, state__in=(State.SENDING, State.UNCERTAIN))
        if not await answers.is_gone_soon(unconfirmed, topics.message(session.session_id), _CONFIRMATION_SECONDS):
            raise AgentError(Fault.GONE)

    async def _is_ready_to_wake(self, session: Session, message: Message) -> bool:
        """After /clear or sleep the row may be behind, and the message would reach another conversation."""
        if not session.can_be_woken:
            return False
        await self.refresh(session)
        fresh = await db.read(catalogue.find, session.session_id)
        if not (fresh and fresh.can_be_woken):
            return False
        return fresh.state == Session.State.IDLE or (message.is_urgent and fresh.can_be_steered)
