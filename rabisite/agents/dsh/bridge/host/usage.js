// The tokens of each reply: at once while rabisite is connected, and from the logs when it asks.
const AT_ONCE = 5000; // replies in one frame

const count = (value) => (Number.isSafeInteger(value) && value > 0 ? Math.min(value, 1e12) : 0);

function replyOf({ type, time, data }) {
  if (type !== "assistant/message" || !data.usage || !data.message?.id) return null;
  const kinds = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"].map((kind) => [kind, count(data.usage[kind])]);
  if (kinds.every(([, tokens]) => !tokens)) return null;
  return { id: String(data.message.id), at: time, model: String(data.message.source?.model ?? ""), ...Object.fromEntries(kinds) };
}

export function reportUsage(ctx, link) {
  const parents = new Map(); // of subagents

  function payerOf(id) {
    const header = ctx.sessions.get(id)?.header;
    const parent = header?.origin === "subagent" ? header.parentSession : parents.get(id);
    return parent ? payerOf(parent) : id;
  }

  async function open(id, signal) {
    const live = ctx.sessions.get(id);
    if (live) return { length: live.seq, at: (seq) => live.eventAt(seq) };
    const { events } = await ctx.sessionController.inspect(id, signal);
    return { length: events.length, at: (seq) => events[seq] };
  }

  ctx.on("session/event", (session, event) => {
    const reply = replyOf(event);
    if (reply) link.tell("usage", { id: session.id, payer: payerOf(session.id), replies: [reply] });
  });

  // Forks come last, so that a reply counts for the session that it was copied from.
  link.answer("usageLogs", async (_nothing, signal) => {
    const { items } = await ctx.sessionController.list({}, signal);
    for (const item of items) if (item.origin === "subagent") parents.set(item.sessionId, item.parentSessionId);
    const inOrder = items.toSorted((one, other) => Boolean(one.parentSessionId) - Boolean(other.parentSessionId) || one.updatedAt - other.updatedAt);
    return inOrder.map(({ sessionId: id, projections }) => {
      const live = ctx.sessions.get(id);
      return { id, payer: payerOf(id), seq: live ? live.seq - 1 : projections?.asOfSeq };
    });
  });

  link.answer("usage", async ({ id, payer, after }, signal) => {
    const { length, at } = await open(id, signal);
    const replies = [];
    let seq = after;
    while (seq + 1 < length && replies.length < AT_ONCE) {
      const reply = replyOf(at(++seq));
      if (reply) replies.push(reply);
    }
    return { id, payer, seq, replies };
  });
}
