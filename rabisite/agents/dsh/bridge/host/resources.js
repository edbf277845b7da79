// The files that a session's log speaks of: what the user attached, and what the agent wrote or edited.
import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { isFromRabisite } from "./entries.js";

const AT_ONCE = 100;
const DIGEST_LIMIT = 10 * 1024 * 1024;

// The pictures of feedback are on the plan already.
const attachmentsOf = ({ type, data }) =>
  type === "user/message" && data.source?.kind === "user" && !isFromRabisite(data) ? data.content.filter((block) => ["image", "file"].includes(block.type) && block.attachment) : [];
// Only the results of `write` and `edit` have diffs.
const isChange = ({ type, data }) => type === "tool/result" && !data.message.isError && typeof data.meta?.path === "string" && Array.isArray(data.meta.diffs);

export const hasResources = (event) => isChange(event) || attachmentsOf(event).length > 0;

async function digestOf(path) {
  try {
    const about = await stat(path);
    return about.isFile() && about.size <= DIGEST_LIMIT ? createHash("sha256").update(await readFile(path)).digest("hex") : "";
  } catch {
    return "";
  }
}

// Without `isArchiving`, another plugin does that work.
export function answerResources(ctx, link, isArchiving) {
  const eventsOf = async (sessionId) => (await ctx.sessionController.inspect(sessionId)).events;

  link.answer("resources", async ({ sessionId, after, since }) => {
    const events = await eventsOf(sessionId);
    const found = [];
    let through = after;
    while (through + 1 < events.length && found.length < AT_ONCE) {
      const event = events[++through];
      if (event.time < since || !isArchiving) continue;
      const where = { seq: event.seq, at: event.time };
      attachmentsOf(event).forEach(({ attachment: { name, mediaType, bytes } }, index) => found.push({ ...where, index, name, mediaType, size: bytes }));
      if (isChange(event)) {
        const { path, operation } = event.data.meta;
        found.push({ ...where, path, isNew: operation === "create", tool: operation ? "write" : "edit", sha256: await digestOf(path) });
      }
    }
    return { found, through };
  });

  // A part at a time, since a file can be larger than a frame.
  link.answer("attachment", async ({ sessionId, seq, index, offset, length }) => {
    const { type, attachment } = attachmentsOf((await eventsOf(sessionId))[seq])[index];
    const bytes = type === "image" ? (await ctx.get("attachments").readImage(attachment)).data : Buffer.concat(await Array.fromAsync(ctx.get("attachments").readFileStream(attachment)));
    return Buffer.from(bytes.subarray(offset, offset + length)).toString("base64");
  });
}
