// A page that shows a session counts as the user's presence in it.
import { attend } from "../shared/presence.js";

let leave = null;
let attended;

// The host may report the session only after the page was drawn.
function follow() {
  const address = document.getElementById("recap")?.dataset.presence;
  if (address === attended) return;
  leave?.();
  attended = address;
  leave = address ? attend((report) => fetch(`${address}&${new URLSearchParams(report)}`, { method: "POST", keepalive: true }).catch(() => {})) : null;
}

document.addEventListener("htmx:afterSwap", follow);
follow();
