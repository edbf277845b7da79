// Holds a turn before its first step and at its stop, until rabisite has recorded how the files stand.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { headOf, promptTextOf } from "./entries.js";

const WAIT_MS = 3000; // rabisite answers within two seconds.
const PROMPT_LIMIT = 20_000;

// Outside git there is no snapshot to wait for.
const isInGit = (folder) => Boolean(folder) && (existsSync(join(folder, ".git")) || (dirname(folder) !== folder && isInGit(dirname(folder))));

export function announceTurns(ctx, link, sessions) {
  const starting = new WeakSet();
  ctx.on("session/event", (session, { type }) => void (type === "turn/start" && starting.add(session)));
  ctx.on("agent/pre-step", async ({ agent, messages }, next) => {
    if (!starting.delete(agent.session) || link.isStalled || !sessions.reportAtOnce(agent.session)) return next();
    const typed = messages.filter((each) => each.source?.kind === "user");
    const prompt = headOf(typed.map(promptTextOf).join("\n"), PROMPT_LIMIT);
    const { cwd } = agent.session.header;
    const recording = link.call("turn", { sessionId: agent.id, cwd, prompt, isUnprompted: !typed.length }, { timeoutMs: WAIT_MS }).catch(() => null);
    if (isInGit(cwd)) await recording;
    return next();
  });
  ctx.on("agent/turn-stopping", async ({ agent, signal }) => {
    const { origin, cwd } = agent.session.header;
    if (link.isStalled || origin === "subagent" || !isInGit(cwd)) return;
    await link.call("stopping", agent.id, { signal, timeoutMs: WAIT_MS }).catch(() => null);
  });
}
