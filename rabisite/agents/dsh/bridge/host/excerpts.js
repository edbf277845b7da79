// The end of a conversation, at a cost that does not grow with its length.
import { Gathering, entryOf, headOf, tailOf } from "./entries.js";

const VALUES = ["rabisite", "modelSelection"];

function shortened(text, length) {
  if (text.length <= length) return text;
  const head = Math.floor(length * 0.65);
  return `${headOf(text, head)} … ${tailOf(text, length - head)}`;
}

// A recap names the tools, and quotes only questions and their answers.
const briefly = (call) => (call.arguments.questions ? call : { name: call.name });

export function excerptOf({ length, at, typedSeqs, summarySeq, route }, size, room) {
  const found = new Gathering();
  for (let seq = length - 1; seq >= 0 && !found.isFullAt(size); seq -= 1) {
    const entry = found.entryOf(at(seq));
    if (["user", "assistant"].includes(entry?.role) && !entry.isAside) found.add(entry);
  }
  const messages = found.entries.map((each) => ({ ...each, calls: each.calls?.map(briefly) }));
  const typed = typedSeqs.map((seq) => entryOf(at(seq)).text);
  const summary = summarySeq < 0 ? "" : entryOf(at(summarySeq)).text;
  const lengths = [...messages.map((each) => each.text), ...typed, summary].map((text) => text.length);
  let cap = room;
  while (lengths.reduce((sum, each) => sum + Math.min(each, cap), 0) > room) cap = Math.floor(cap * 0.75);
  return {
    messages: messages.map((each) => ({ ...each, text: shortened(each.text, cap) })),
    typed: typed.map((text) => shortened(text, cap)),
    summary: shortened(summary, cap),
    route: route ?? null,
  };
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
    const { typedSeqs, summarySeq } = values.rabisite;
    return excerptOf({ length, at, typedSeqs, summarySeq, route: values.modelSelection?.lastUsed }, size, room);
  });
}
