// Stop: it ends the turn and what that was running, and nothing starts by itself after it.

import { HOOK } from "./line.js";
import { keepAllBack, session } from "./prompts.js";

const REPORT_MILLISECONDS = 1000; // A site that hangs holds up Esc no longer.
const BY_THE_USER = ["composer", "bridge"];
const WITH_NEWS = ["task-notification", "peer", "peer-send-message"];
const BY_ITSELF = [...WITH_NEWS, "scheduled-trigger", "auto-continuation"];
const HELD = "rabisite: you stopped this session, so nothing starts until you write.";
const STOPPED = "The user stopped the turn, and with it the command that was running.";

/** The ids of the commands that an abort has moved to the background. */
const leftRunning = [];

let turnId;
let isAboutToBegin = false;

export function registerStop(on) {
  on("prompt.submit", async ($, e, next) => {
    if (BY_THE_USER.includes(e.origin.kind)) session.isStopped = false;
    if (!session.isStopped || !BY_ITSELF.includes(e.origin.kind)) return next(e);
    // The model reads it with the user's next message. A schedule fires again anyway.
    if (WITH_NEWS.includes(e.origin.kind)) await note($, e.text);
    return { drop: HELD };
  });

  on("turn.start", ($, e, next) => {
    if (e.agentId) return next(e);
    turnId = e.turnId;
    // The site calls a session working from its prompt's hook on, which comes before this.
    if (isAboutToBegin && session.isStopped) $.turn.abort({ turnId }).catch(() => {});
    isAboutToBegin = false;
    return next(e);
  });

  on("turn.complete", ($, e, next) => {
    if (e.turnId !== turnId) return next(e);
    turnId = undefined;
    // Within a turn that was aborted, every tool call is refused.
    if (leftRunning.length) $.clock.after(0, () => endThoseLeftRunning($));
    return next(e);
  });

  // Where Esc kills a running command, a mod's abort moves it to the background.
  on("classic.PostToolUse", ($, e, next) => {
    const { backgroundedByTurnAbort, backgroundTaskId } = e.tool_response ?? {};
    if (session.isStopped && backgroundedByTurnAbort) leftRunning.push(backgroundTaskId);
    return next(e);
  });

  // As a command hook, this event would make an older Claude Code refuse its settings.
  on("classic.Interrupt", async ($, e, next) => {
    const options = { stdin: JSON.stringify(e), timeoutMs: REPORT_MILLISECONDS };
    await $.process.run(HOOK, options).catch(() => {});
    return next(e);
  });
}

export async function stop($) {
  session.isStopped = true;
  keepAllBack();
  isAboutToBegin = !turnId;
  if (turnId) await $.turn.abort({ turnId }).catch(() => {}); // It may just have ended.
  for (const agent of await $.agent.list()) {
    if (agent.taskStatus === "running") await end($, agent.id);
  }
  return {};
}

async function endThoseLeftRunning($) {
  for (const id of leftRunning.splice(0)) await end($, id);
  await note($, STOPPED);
}

async function end($, id) {
  await $.tool.call({ tool: "TaskStop", task_id: id }).catch(() => {});
}

async function note($, text) {
  await $.session.append({ message: { type: "user", content: [{ type: "text", text }] } });
}
