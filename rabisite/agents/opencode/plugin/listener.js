// Running `rabisite listen`, which brings the site's orders for one session.
// `rabisite/clients/listener.py` describes its lines.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

import { pauseAfter } from "./pauses.js";

/** Until `signal` ends. `orders` lists the session's commands, and carries orders out. */
export async function listen([executable, ...words], orders, signal) {
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      const options = { windowsHide: true, stdio: ["pipe", "pipe", "ignore"] };
      await serve(spawn(executable, words, options), orders, signal);
    } catch {
      // An upgrade may be replacing rabisite just now.
    }
    await pauseAfter(failures);
  }
}

async function serve(child, orders, signal) {
  const lines = createInterface({ input: child.stdout });
  const tell = (line) => child.stdin.write(`${JSON.stringify(line)}\n`);
  const leave = () => child.stdin.end();
  child.on("error", () => lines.close());
  child.stdin.on("error", () => lines.close());
  signal.addEventListener("abort", leave);
  orders.onLateFailure = (outcome) => tell({ outcome });
  orders.commands().then((commands) => tell({ commands }), () => {});
  try {
    for await (const line of lines) {
      // The terminal has left the session, perhaps for another conversation.
      if (signal.aborted) return;
      tell(await orders.carryOut(JSON.parse(line)));
    }
  } finally {
    signal.removeEventListener("abort", leave);
    leave();
  }
}
