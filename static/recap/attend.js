// A page that shows a session, a task or the list counts as the user's presence there.
import { isSure, isTheSite } from "../runtime/site-proof.js";
import { attend } from "../shared/presence.js";

const attended = new Map(); // For each address, the function that leaves.

async function send(address, report) {
  const url = `${address}${address.includes("?") ? "&" : "?"}${new URLSearchParams(report)}`;
  // Without waiting where it can, because a page that is closing runs nothing later.
  if (isSure() || (await isTheSite())) await fetch(url, { method: "POST", keepalive: true });
}

// The host may report the session only after the page was drawn.
function follow() {
  const shown = [...document.querySelectorAll("[data-presence]")].map((each) => each.dataset.presence);
  for (const [address, leave] of attended) {
    if (shown.includes(address)) continue;
    leave();
    attended.delete(address);
  }
  for (const address of shown) {
    if (!attended.has(address)) attended.set(address, attend((report) => send(address, report).catch(() => {})));
  }
}

document.addEventListener("htmx:afterSwap", follow);
follow();
