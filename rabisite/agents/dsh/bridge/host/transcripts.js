// One page of a conversation, reduced to what people said, the tool calls, and how turns ended.
import { Gathering, headOf } from "./entries.js";

const READS = 20; // of the host's pages, for one of ours
const PAGE_CHARACTERS = 500_000; // keeps a page within a frame, whatever its script

export function answerTranscripts(ctx, link) {
  async function lastSeq(sessionId, signal) {
    const live = ctx.sessions.get(sessionId);
    return live ? live.seq - 1 : (await ctx.sessionController.inspect(sessionId, signal)).events.length - 1;
  }

  link.answer("transcript", async ({ sessionId, before, size, textLimit }) => {
    const signal = AbortSignal.timeout(60_000);
    const request = { address: { kind: "session", sessionId }, throughSeq: await lastSeq(sessionId, signal), maxMessages: 2 * size };
    const found = new Gathering();
    const { entries } = found;
    let room = PAGE_CHARACTERS;
    let earlier = before ?? request.throughSeq + 1;
    for (let read = 0; read < READS && earlier > 0; read += 1) {
      const { records, hasMore } = await ctx.sessionController.page({ ...request, beforeSeq: earlier }, signal);
      for (const { event } of records.toReversed()) {
        const entry = found.entryOf(event);
        if (entry && (found.isFullAt(size) || room <= 0)) return { entries, earlier: entries[0].seq };
        earlier = event.seq;
        if (!entry) continue;
        const text = headOf(entry.text, textLimit);
        found.add({ ...entry, text, isCut: text.length < entry.text.length });
        room -= text.length + JSON.stringify(entry.calls ?? []).length;
      }
      if (!hasMore) earlier = 0;
    }
    return { entries, earlier: earlier || null };
  });
}
