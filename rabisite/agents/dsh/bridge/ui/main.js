// Mounts each part by itself, so that one which fails leaves the others and the host alone.
import { followBoards } from "./boards.js";
import { followLook } from "./look.js";

const PARTS = ["./panel.js", "./rows.js", "./attention.js", "./workspace.js", "./messages.js", "./recap.js", "./replies.js", "./questions.js"];

export function start(ctx) {
  ctx.effect(() => {
    const sheet = Object.assign(document.createElement("link"), { rel: "stylesheet", href: new URL("bridge.css", import.meta.url) });
    document.head.append(sheet);
    return () => sheet.remove();
  });
  ctx.effect(followBoards);
  followLook(ctx);
  for (const path of PARTS) {
    import(path).then(({ mount }) => mount(ctx)).catch((error) => console.warn(`rabisite-bridge: ${path}:`, error));
  }
}
