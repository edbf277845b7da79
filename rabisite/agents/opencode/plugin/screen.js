// Which session the terminal shows.
//
// No event says so. But the terminal asks its worker for a session whenever it turns to
// one, and the plugin runs in that worker. Should that change, a session is still seen
// from its first prompt on.

import { isMainThread } from "node:worker_threads";

const SESSION_PATH = /^\/session\/(ses_\w+)$/;

// These outlast the plugin, which OpenCode starts anew whenever its settings change.
const watchers = new Set();
let shown;

if (!isMainThread) globalThis.addEventListener("message", overhear);

/** Returns the function that stops watching. */
export function onShown(show) {
  watchers.add(show);
  if (shown) show(shown);
  return () => watchers.delete(show);
}

function overhear({ data }) {
  const id = sessionAskedFor(data);
  if (!id) return;
  shown = id;
  for (const show of watchers) show(id);
}

function sessionAskedFor(message) {
  try {
    const { method, url } = JSON.parse(message).input;
    return method === "GET" && SESSION_PATH.exec(new URL(url).pathname)?.[1];
  } catch {
    return undefined;
  }
}
