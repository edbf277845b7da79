// Holds a turn before its first step and at its stop, until rabisite has recorded how the files stand.
import { headOf, promptTextOf } from "./entries.js";

const WAIT_MS = 3000; // rabisite answers within two seconds.
const PROMPT_LIMIT = 20_000;

export function announceTurns(ctx, link, sessions) {
  const starting = new WeakSet();
  ctx.on("session/event", (session, { type }) => void (type === "turn/start" && starting.add(session)));
  ctx.on("agent/pre-step", async ({ agent, messages, signal }, next) => {
    if (!starting.delete(agent.session) || link.isStalled || !sessions.reportAtOnce(agent.session)) return next();
    const typed = messages.filter((each) => each.source?.kind === "user");
    const prompt = headOf(typed.map(promptTextOf).join("\n"), PROMPT_LIMIT);
    await link.call("turn", { sessionId: agent.id, prompt, isUnprompted: !typed.length }, { signal, timeoutMs: WAIT_MS }).catch(() => null);
    return next();
  });
  ctx.on("agent/turn-stopping", async ({ agent, signal }) => {
    if (link.isStalled || agent.session.header.origin === "subagent") return;
    await link.call("stopping", agent.id, { signal, timeoutMs: WAIT_MS }).catch(() => null);
  });
}
