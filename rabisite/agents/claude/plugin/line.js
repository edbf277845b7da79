// The two ways to the site: the listener's input, and one run of `rabisite hook`.

import { DATA_DIR, PROGRAM } from "./settings.js";

const HOOK_FLAGS = ["--agent", "claude", "--surface", "plugin", "--data-dir", DATA_DIR];

export const HOOK = [...PROGRAM, "hook", ...HOOK_FLAGS];

/** `line` is the listener that runs now: its `sessionId` and its `token`. */
export const current = { line: undefined };

export async function tell($, said, line = current.line) {
  if (line) await $.process.send({ token: line.token, text: `${JSON.stringify(said)}\n` });
}
