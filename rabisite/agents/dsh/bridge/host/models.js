// One question to one of the host's models, under the host's keys. It adds nothing to the session.
import { LinkError } from "./link.js";

const TEXT_LIMIT = 200_000;

export async function askModel(ctx, { text: asked, ...options }, signal) {
  const llm = ctx.get("llm");
  if (!llm) throw new LinkError("no-model", "The host has no model service.");
  const message = { id: crypto.randomUUID(), role: "user", content: [{ type: "text", text: asked }], source: { kind: "rabisite-bridge" } };
  let text = "";
  for await (const chunk of llm.stream({ ...options, messages: [message], signal })) {
    if (chunk.type === "text-delta") text += chunk.text;
    if (text.length > TEXT_LIMIT) return { text, finish: "max-tokens" };
    if (chunk.type !== "finish") continue;
    const { kind, failure } = chunk.reason;
    return { text, finish: kind, code: String(failure?.code ?? ""), message: String(failure?.message ?? "").slice(0, 1000) };
  }
  return { text, finish: "stop" };
}

export function answerModelCalls(ctx, link) {
  link.answer("model", (call, signal) => askModel(ctx, call, signal));
}
