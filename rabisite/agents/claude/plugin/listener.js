// The site's orders for this terminal's session. `clients/listener.py` has the format.

import { runCommand } from "./commands.js";
import { current, tell } from "./line.js";
import { submit } from "./prompts.js";
import { DATA_DIR, PROGRAM } from "./settings.js";
import { stop } from "./stop.js";

let following = Promise.resolve();

/** Makes sure that a listener runs, and that it is the present session's. */
export function follow($) {
  following = following.catch(() => {}).then(() => restartIfNeeded($));
  return following;
}

async function restartIfNeeded($) {
  const sessionId = await $.session.id();
  if (current.line?.sessionId === sessionId) return;
  if (current.line) await $.process.end({ token: current.line.token }).catch(() => {});
  current.line = undefined;
  const argv = [...PROGRAM, "listen", "--session", sessionId, "--data-dir", DATA_DIR];
  // In the session's own folder it would keep Windows from renaming that.
  const { token } = await $.process.open({ argv, cwd: DATA_DIR });
  const line = { sessionId, token };
  current.line = line;
  takeOrders($, line)
    .catch(() => {})
    .then(() => {
      if (current.line === line) current.line = undefined;
    });
}

async function takeOrders($, line) {
  let unread = "";
  for (;;) {
    const piece = await $.process.read({ token: line.token });
    if (piece.exit) return;
    if (piece.stream !== "stdout") continue;
    const orders = (unread + piece.text).split("\n");
    unread = orders.pop();
    for (const order of orders) {
      await tell($, await carryOut($, JSON.parse(order), line.sessionId), line);
    }
  }
}

async function carryOut($, { prompt, stop: isStop }, sessionId) {
  try {
    if ((await $.session.id()) !== sessionId) return { fault: "ended" };
    if (isStop) return await stop($);
    if (prompt.command) return await runCommand($, prompt, sessionId);
    return await submit($, prompt, sessionId);
  } catch (error) {
    return { fault: "refused", detail: String(error) };
  }
}
