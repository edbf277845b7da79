// The files that the user has attached to a reply.
//
// They lie outside the session's folder, so Claude Code would ask whether it may read them.

import { DATA_DIR } from "./settings.js";

// How a reply names a file. The site chooses the last two names, and neither can be `..`.
const LISTED = /^- (.+)[\\/]attachments[\\/][0-9a-f]+[\\/]\d+-[^\\/\n]+$/gm;

const attached = new Set();

export function registerAttachments(on) {
  on("tool.check", { tool: "Read" }, async ($, e, next) => {
    const verdict = await next(e);
    const isTheUsersOwn = verdict.rule || verdict.hook || verdict.plugin || verdict.setting;
    if (verdict.decision !== "ask" || isTheUsersOwn) return verdict;
    return attached.has(e.input.file_path) ? { decision: "allow" } : verdict;
  });
}

export function noteAttachments(text) {
  for (const [line, folder] of text.matchAll(LISTED)) {
    if (folder === DATA_DIR) attached.add(line.slice(2));
  }
}
