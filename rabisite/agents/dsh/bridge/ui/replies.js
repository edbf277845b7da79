// A speaker under each reply.
import { whenOffered } from "./boards.js";
import { fill, h, React } from "./kit.js";
import { look } from "./look.js";
import "./speaker.js";

export function Speaker({ text, sessionId }) {
  const lang = look.use((whole) => whole.language);
  return text?.trim() ? h("rabisite-speaker", { text, session: sessionId, lang }) : null;
}

// Thinking and tool calls are blocks of other kinds.
function textOf(chat, messageId) {
  for (const { kind, data } of chat.nodes.values()) {
    if (kind === "assistant-step" && data.finalNode?.messageId === messageId) return data.blocks.filter((block) => block.kind === "text").map((block) => block.text).join("");
  }
  return "";
}

function Reply({ sessionId, messageId, useChat }) {
  // The selector runs for every streamed word, and a finished reply does not change.
  const found = React.useRef({});
  const text = useChat((chat) => (found.current[messageId] ||= textOf(chat, messageId)));
  return h(Speaker, { text, sessionId });
}

export function mount(ctx) {
  whenOffered(ctx, "speech", () => fill(ctx, { name: "conversation.chat.assistant-actions", id: "rabisite-speaker", order: 40 }, Reply));
}
