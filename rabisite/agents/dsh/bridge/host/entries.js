// What an event of a session's log says, if it is something that people said or how a turn ended.
const ENVELOPE = /^(\[消息源\]|## 消息源)/; // Every prompt from Rabi or rabisite begins so. The host calls them the user's too.
const HEADLINE_LIMIT = 200;
const CALL_TEXT_LIMIT = 600; // of each argument and of the result; rabisite shows no more
const CALLS_LIMIT = 500;

const blocksOf = (content, type) => (Array.isArray(content) ? content.filter((block) => block.type === type) : []);
export const textOf = (content) => blocksOf(content, "text").map((block) => block.text).join("");
const filesOf = (content) => ["image", "file"].flatMap((type) => blocksOf(content, type).map((block) => block.attachment?.name ?? type));

// Cuts that leave no half of a character.
export const headOf = (text, length) => text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
export const tailOf = (text, length) => text.slice(text.length - length).replace(/^[\udc00-\udfff]/, "");

// The host's queue shows the start of a message, so a readable line goes ahead of an envelope.
export function withHeadline(text, headline) {
  const body = { type: "text", text };
  const line = headOf(String(headline ?? "").replace(/\s+/g, " ").trim(), HEADLINE_LIMIT);
  if (!line || !ENVELOPE.test(text)) return [body];
  return [{ type: "text", text: `${line}\n\n` }, body];
}

// What a user types is a single text block, so it never has this shape. ui/messages.js has the same rule.
function withoutHeadline(content) {
  if (!Array.isArray(content) || content.length < 2) return content;
  const [first, second] = content;
  const hasHeadline = /^.+\n\n$/.test(first.text ?? "") && ENVELOPE.test(second.text);
  return hasHeadline ? content.slice(1) : content;
}

export const isFromRabisite = ({ content }) => withoutHeadline(content) !== content;

export const promptTextOf = (message) => textOf(withoutHeadline(message.content));

export const isTyped = ({ type, data }) => type === "user/message" && data.source?.kind === "user" && !ENVELOPE.test(promptTextOf(data));

// Older hosts log a compaction only as a message from their plugin.
export function isSummary({ type, data }) {
  if (type !== "user/message") return type === "compaction/summary";
  const { kind, plugin, compactionId } = data.source ?? {};
  return !compactionId && (["compact-checkpoint", "plugin:compact"].includes(kind) || (kind === "plugin" && plugin === "compact"));
}

function objectIn(json, reviver) {
  try {
    const found = JSON.parse(json, reviver);
    return found?.constructor === Object ? found : {};
  } catch {
    return {};
  }
}

function cut(_key, value) {
  if (Array.isArray(value)) return value.slice(0, 20);
  return typeof value === "string" ? headOf(value, CALL_TEXT_LIMIT).toWellFormed() : value;
}

export const argumentsIn = (json) => objectIn(json, cut);

function resultOf({ isError, content }) {
  const text = textOf(content);
  const { answers } = text.startsWith("{") ? objectIn(text) : {};
  const inWords = (each) => [each?.id, [each?.selected, each?.custom].flat().filter(Boolean).join(", ")];
  const given = Array.isArray(answers) ? Object.fromEntries(answers.map(inWords)) : {};
  return { isError: Boolean(isError), output: headOf(text, CALL_TEXT_LIMIT), answers: given };
}

// Collects entries from events that come last first, so a call's result is known before the call.
export class Gathering {
  entries = []; // oldest first
  #results = new Map();
  #messages = 0;
  #calls = 0;

  // A run of tool calls is drawn as one line, so only what has words counts as a message.
  isFullAt(size) {
    return this.#messages >= size || this.#calls >= CALLS_LIMIT;
  }

  entryOf(event) {
    if (event.type === "tool/result" && event.data.message) this.#results.set(event.data.message.toolCallId, resultOf(event.data.message));
    const entry = entryOf(event);
    for (const call of entry?.calls ?? []) call.result = this.#results.get(call.id);
    return entry && { ...entry, seq: event.seq, at: event.time };
  }

  add(entry) {
    this.entries.unshift(entry);
    this.#calls += entry.calls?.length ?? 0;
    if (entry.text || !entry.calls?.length) this.#messages += 1;
  }
}

export function entryOf({ type, data }) {
  if (type === "user/message" && ["user", "user-question-reply"].includes(data.source?.kind)) {
    return { role: "user", text: promptTextOf(data), files: filesOf(data.content), promptId: data.source.rpcId };
  }
  if (type === "assistant/message") {
    const { content } = data.message;
    const calls = blocksOf(content, "tool-call").slice(0, 100).map(({ name, id, arguments: given }) => ({ name, id, arguments: argumentsIn(given) }));
    return { role: "assistant", text: textOf(content), calls };
  }
  if (type === "command/run") return { role: "user", text: `/${data.name}${data.args ?? ""}`, isAside: true };
  if (type === "command/done" && data.text) return { role: "assistant", text: data.text, isAside: true };
  if (isSummary({ type, data })) return { role: "summary", text: textOf(data.summary ?? data.content) };
  if (type === "turn/end" && data.reason?.kind !== "completed") {
    return { role: "ending", ending: data.reason?.kind ?? "", text: data.reason?.error?.message ?? "" };
  }
  return null;
}
