// The end of a conversation, at a cost that does not grow with its length.
import { entryOf, headOf, tailOf } from "./entries.js";

const VALUES = ["rabisite", "modelSelection"];

function shortened(text, length) {
  if (text.length <= length) return text;
  const head = Math.floor(length * 0.65);
  return `${headOf(text, head)} … ${tailOf(text, length - head)}`;
}

export function answerExcerpts(ctx, link) {
  async function open(sessionId, signal) {
    const live = ctx.sessions.get(sessionId);
    if (live) return { length: live.seq, at: (seq) => live.eventAt(seq), values: ctx.sessionProjections.snapshot(live, VALUES).values };
    const { values } = await ctx.sessionController.projections({ sessionId }, signal);
    const { events } = await ctx.sessionController.inspect(sessionId, signal);
    return { length: events.length, at: (seq) => events[seq], values };
  }

  link.answer("excerpt", async ({ sessionId, size, room }, signal) => {
    const { length, at, values } = await open(sessionId, signal);
    const messages = [];
    for (let seq = length - 1; seq >= 0 && messages.length < size; seq -= 1) {
      const entry = entryOf(at(seq));
      if (["user", "assistant"].includes(entry?.role)) messages.unshift({ ...entry, seq });
    }
    const { typedSeqs, summarySeq } = values.rabisite;
    const typed = typedSeqs.map((seq) => entryOf(at(seq)).text);
    const summary = summarySeq < 0 ? "" : entryOf(at(summarySeq)).text;
    const lengths = [...messages.map((each) => each.text), ...typed, summary].map((text) => text.length);
    let cap = room;
    while (lengths.reduce((sum, each) => sum + Math.min(each, cap), 0) > room) cap = Math.floor(cap * 0.75);
    return {
      messages: messages.map((each) => ({ ...each, text: shortened(each.text, cap) })),
      typed: typed.map((text) => shortened(text, cap)),
      summary: shortened(summary, cap),
      route: values.modelSelection?.lastUsed ?? null,
    };
  });
}
