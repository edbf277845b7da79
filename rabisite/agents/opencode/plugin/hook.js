// Running `rabisite hook`, which passes one event to the site and prints its answer.

import { spawn } from "node:child_process";

const NOTHING = { status: 0, output: {}, text: "" };

/** For a process that must not be slowed. */
export const SILENT = { isSilent: true, run: async () => NOTHING };

export class Hook {
  isSilent = false;

  constructor([executable, ...words], dataDir) {
    this.executable = executable;
    this.words = [...words, "hook", "--agent", "opencode", "--surface", "terminal"];
    this.words.push("--data-dir", dataDir);
  }

  /** It never fails: without rabisite, the answer is empty. */
  async run(event, { flags = [], signal } = {}) {
    try {
      const options = { signal, windowsHide: true };
      const child = spawn(this.executable, [...this.words, ...flags], options);
      return await answerOf(child, event);
    } catch {
      return NOTHING;
    }
  }
}

async function answerOf(child, event) {
  const { status, printed, text } = await new Promise((resolve, reject) => {
    const heard = { printed: "", text: "" };
    child.on("error", reject);
    child.on("close", (status) => resolve({ ...heard, status }));
    child.stdout.setEncoding("utf8").on("data", (part) => (heard.printed += part));
    child.stderr.setEncoding("utf8").on("data", (part) => (heard.text += part));
    child.stdin.on("error", reject).end(JSON.stringify(event));
  });
  return { status, text, output: JSON.parse(printed || "{}") };
}
