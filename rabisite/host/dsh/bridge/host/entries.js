// What an event of a session's log says, if it is something that people said or how a turn ended.
const ENVELOPE = /^(\[消息源\]|## 消息源)/; // Every prompt from Rabi or rabisite begins so. The host calls them the user's too.
const HEADLINE_LIMIT = 200;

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
  if (content?.length !== 2) return content;
  const [first, second] = content;
  const hasHeadline = /^.+\n\n$/.test(first.text ?? "") && ENVELOPE.test(second.text);
  return hasHeadline ? [second] : content;
}

export const promptTextOf = (message) => textOf(withoutHeadline(message.content));

export const isTyped = ({ type, data }) => type === "user/message" && data.source?.kind === "user" && !ENVELOPE.test(promptTextOf(data));

// Older hosts log a compaction only as a message from their plugin.
export function isSummary({ type, data }) {
  if (type !== "user/message") return type === "compaction/summary";
  const { kind, plugin, compactionId } = data.source ?? {};
  return !compactionId && (["compact-checkpoint", "plugin:compact"].includes(kind) || (kind === "plugin" && plugin === "compact"));
}

export function entryOf({ type, data }) {
  if (type === "user/message" && ["user", "user-question-reply"].includes(data.source?.kind)) {
    return { role: "user", text: promptTextOf(data), files: filesOf(data.content), promptId: data.source.rpcId };
  }
  if (type === "assistant/message") {
    const { content } = data.message;
    return { role: "assistant", text: textOf(content), tools: blocksOf(content, "tool-call").map((block) => block.name).slice(0, 100) };
  }
  if (isSummary({ type, data })) return { role: "summary", text: textOf(data.summary ?? data.content) };
  if (type === "turn/end" && data.reason?.kind !== "completed") {
    return { role: "ending", ending: data.reason?.kind ?? "", text: data.reason?.error?.message ?? "" };
  }
  return null;
}
