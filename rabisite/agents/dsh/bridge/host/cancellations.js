// The host logs the same splice when it empties an inbox at shutdown as when the user removes a message.
// Only the first may be sent again, so the bridge lists those splices in a file that outlives the process.
import { appendFileSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const WATCHED = Symbol.for("rabisite-bridge.watched");

const lineOf = (sessionId, { seq, time }) => `${sessionId} ${seq} ${time}\n`;

export function recordCancellations(ctx, config) {
  const file = join(dirname(config.recordFile), "rabisite-bridge-cancelled.txt");

  // The write is synchronous, because the process is about to exit.
  function record(session, firstSeq) {
    for (let seq = firstSeq; seq < session.seq; seq += 1) {
      const event = session.eventAt(seq);
      if (event.type === "agent/inbox/spliced") appendFileSync(file, lineOf(session.id, event), "utf8");
    }
  }

  // No event gives the cause, so `cancel` is wrapped. The wrapper stays, as a shutdown may unload the bridge first.
  function watch(agent) {
    if (agent[WATCHED] || agent.session.header.origin === "subagent") return;
    agent[WATCHED] = true;
    const cancel = agent.cancel.bind(agent);
    agent.cancel = (cause, options) => {
      const firstSeq = agent.session.seq;
      cancel(cause, options);
      try {
        if (cause.kind !== "user") record(agent.session, firstSeq);
      } catch (error) {
        console.warn(`rabisite-bridge: ${error.message}`);
      }
    };
  }

  for (const agent of ctx.agents.list()) watch(agent);
  ctx.on("agent/created", ({ agent }) => watch(agent));

  return {
    has(sessionId, splice) {
      try {
        return readFileSync(file, "utf8").includes(lineOf(sessionId, splice));
      } catch (error) {
        if (error.code === "ENOENT") return false;
        throw error;
      }
    },
  };
}
