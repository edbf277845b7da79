// A page that shows a session counts as the user's presence in it.
import { isSure, isTheSite } from "../runtime/site-proof.js";
import { attend } from "../shared/presence.js";

let leave = null;
let attended;

async function send(address, report) {
  // Without waiting where it can, because a page that is closing runs nothing later.
  if (isSure() || (await isTheSite())) await fetch(`${address}&${new URLSearchParams(report)}`, { method: "POST", keepalive: true });
}

// The host may report the session only after the page was drawn.
function follow() {
  const address = document.getElementById("recap")?.dataset.presence;
  if (address === attended) return;
  leave?.();
  attended = address;
  leave = address ? attend((report) => send(address, report).catch(() => {})) : null;
}

document.addEventListener("htmx:afterSwap", follow);
follow();
