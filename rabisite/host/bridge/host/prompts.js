// Queuing a prompt so that it survives a crash, and finding out later what became of it.
import { LinkError } from "./link.js";

const isOurs = (message, promptId) => message.source?.rpcId === promptId;

function trace(events, promptId) {
  let ending = "";
  for (let index = events.length - 1; index >= 0; index -= 1) {
    const { type, data } = events[index];
    if (type === "turn/end") ending = data.reason?.kind ?? "";
    if (type === "user/message" && isOurs(data, promptId)) return { arrived: true, ending };
    if (type === "agent/inbox/spliced" && data.inserted?.some((each) => isOurs(each, promptId))) return { arrived: true };
  }
  return { arrived: false };
}

export function answerPrompts(ctx, link, sessions) {
  // The host drops a repeated id only once it has taken the first, and a trace must not overtake its prompt.
  const turns = new Map();
  const inTurn = (work) => (asked) => {
    const mine = (turns.get(asked.sessionId) ?? Promise.resolve()).then(() => work(asked));
    const over = mine.catch(() => {}).then(() => turns.get(asked.sessionId) === over && turns.delete(asked.sessionId));
    turns.set(asked.sessionId, over);
    return mine;
  };

  link.answer("prompt", inTurn(async ({ sessionId, promptId, text, ifIdle }) => {
    // The host would accept it, and then end the turn unseen.
    if (ctx.workspaceRegistry.archivedSessionIds.includes(sessionId)) throw new LinkError("archived", "The session is archived.");
    if (ifIdle && ctx.agents.get(sessionId)?.status === "running") throw new LinkError("busy", "The session is busy.");
    const request = { requestId: promptId, sessionId, mode: "queue", content: [{ type: "text", text }] };
    await ctx.sessionController.prompt(request, AbortSignal.timeout(60_000));
    try {
      await ctx.sessions.flush(ctx.sessions.get(sessionId));
      await sessions.report(sessionId);
    } catch (error) {
      throw new LinkError("unsaved", error.message);
    }
    return true;
  }));
  link.answer("trace", inTurn(async ({ sessionId, promptId }) => trace((await ctx.sessionController.inspect(sessionId)).events, promptId)));
}
