"""Sending prompts and feedback to a session, as a program does."""

from tests.support.bridge import Refuse

SOURCE = {"type": "agent", "agentAdapter": "dsh", "sessionId": "sender", "sessionName": "Stock check"}


def send(site, its, delivery_id, **more):
    body = {"action": "send", "threadId": its, "prompt": "Go on.", "messageSource": SOURCE, "deliveryId": delivery_id}
    return site.http.post("/api/agent/threads", json=body | more)


def comment(agent, plan_id, text="Mind the index.", **more):
    return agent.say(plan_id, kind="guidance", text=text, feedbackId=text, **more).json()["data"]


def deliveries(agent, plan_id):
    return [each["deliveryStatus"] for each in agent.read(plan_id, "/feedback")["records"]]


def refuse(code):
    def answer(data):
        raise Refuse(code)

    return answer
