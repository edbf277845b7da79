// Giving the session a message as its user's own.
//
// A submitted prompt cannot be taken back, and Claude Code may keep it waiting. So each
// is checked again at the moment when it enters the conversation.

import { noteAttachments } from "./attachments.js";
import { tell } from "./line.js";
import { submitWithPictures } from "./pictures.js";

const ASLEEP = { fault: "asleep" };
const REASONS = {
  ended: "rabisite: this was meant for the previous conversation, and was not sent.",
  stopped: "rabisite: you stopped the turn, so this was kept back.",
};

/** Those that have not entered yet. */
const waiting = new Set();

/** From a Stop until the user's next message. */
export const session = { isStopped: false };

export function registerPrompts(on) {
  on("classic.UserPromptSubmit", ($, e, next) => {
    const entry = [...waiting].find(({ mark }) => e.prompt.includes(mark));
    if (!entry) return next(e);
    waiting.delete(entry);
    if (entry.sessionId !== e.session_id) entry.fault = "ended";
    if (!entry.fault) return next(e);
    return { block: REASONS[entry.fault], suppressOriginalPrompt: true };
  });
}

export async function submit($, prompt, sessionId) {
  const { text, deliveryId, pictures, isUrgent } = prompt;
  if (!isUrgent && (await mustWait($))) return ASLEEP;
  noteAttachments(text);
  let work = () => $.prompt.submit({ text, asUser: true, wait: !isUrgent });
  if (pictures) work = () => submitWithPictures($, text, pictures);
  return begin($, { deliveryId, sessionId, mark: deliveryId }, work);
}

/** What the site keeps can still be withdrawn, so only one message waits here. */
export async function mustWait($) {
  const { state } = await $.session.info();
  return waiting.size > 0 || state?.status === "waiting";
}

/** It does not wait for `work`, which lasts until the prompt has entered. */
export function begin($, entry, work) {
  session.isStopped = false;
  waiting.add(entry);
  see($, entry, work).catch(() => {});
  return {};
}

export function keepAllBack() {
  for (const entry of waiting) entry.fault = "stopped";
}

async function see($, entry, work) {
  let detail;
  try {
    detail = (await work())?.drop;
  } catch (error) {
    detail = String(error);
  }
  waiting.delete(entry);
  const { deliveryId, fault } = entry;
  if (fault) await tell($, { outcome: { deliveryId, fault } });
  else if (detail) await tell($, { outcome: { deliveryId, fault: "refused", detail } });
}
