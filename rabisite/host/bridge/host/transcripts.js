// One page of a conversation, reduced to what people said and how turns ended.
const READS = 20; // of the host's pages, for one of ours
const PAGE_CHARACTERS = 500_000; // keeps a page within a frame, whatever its script

const blocksOf = (content, type) => (Array.isArray(content) ? content.filter((block) => block.type === type) : []);
const textOf = (content) => blocksOf(content, "text").map((block) => block.text).join("");
const filesOf = (content) => ["image", "file"].flatMap((type) => blocksOf(content, type).map((block) => block.attachment?.name ?? type));

function entryOf({ type, data }) {
  if (type === "user/message" && ["user", "user-question-reply"].includes(data.source?.kind)) {
    return { role: "user", text: textOf(data.content), files: filesOf(data.content), promptId: data.source.rpcId };
  }
  if (type === "assistant/message") {
    const { content } = data.message;
    return { role: "assistant", text: textOf(content), tools: blocksOf(content, "tool-call").map((block) => block.name).slice(0, 100) };
  }
  if (type === "compaction/summary") return { role: "summary", text: textOf(data.summary) };
  if (type === "turn/end" && data.reason?.kind !== "completed") {
    return { role: "ending", ending: data.reason?.kind ?? "", text: data.reason?.error?.message ?? "" };
  }
  return null;
}

export function answerTranscripts(ctx, link) {
  async function lastSeq(sessionId, signal) {
    const live = ctx.sessions.get(sessionId);
    return live ? live.seq - 1 : (await ctx.sessionController.inspect(sessionId, signal)).events.length - 1;
  }

  link.answer("transcript", async ({ sessionId, before, size, textLimit }) => {
    const signal = AbortSignal.timeout(60_000);
    const request = { address: { kind: "session", sessionId }, throughSeq: await lastSeq(sessionId, signal), maxMessages: 2 * size };
    const entries = [];
    let room = PAGE_CHARACTERS;
    let earlier = before ?? request.throughSeq + 1;
    for (let read = 0; read < READS && earlier > 0; read += 1) {
      const { records, hasMore } = await ctx.sessionController.page({ ...request, beforeSeq: earlier }, signal);
      for (const { event } of records.toReversed()) {
        const entry = entryOf(event);
        if (entry && (entries.length === size || room <= 0)) return { entries: entries.reverse(), earlier };
        earlier = event.seq;
        if (!entry) continue;
        const text = entry.text.slice(0, textLimit);
        entries.push({ ...entry, text, isCut: text.length < entry.text.length, seq: event.seq, at: event.time });
        room -= text.length;
      }
      if (!hasMore) earlier = 0;
    }
    return { entries: entries.reverse(), earlier: earlier || null };
  });
}
