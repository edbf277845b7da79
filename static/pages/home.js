// The home page, and its workspace dialog.
import { restoreDrafts } from "../plans/composers.js";
import { go, loadAndReset } from "../plans/finder.js";
import { load } from "../runtime/live.js";
import "./notifications.js";
import "./session-list.js";

const live = document.getElementById("live");
const dialog = document.getElementById("workspace");
const finder = dialog.querySelector("[data-live]");

const wantsDialog = () => new URLSearchParams(location.search).has("workspace");

function followAddress() {
  if (wantsDialog()) {
    if (!dialog.open) dialog.showModal();
    loadAndReset(finder, finder.getAttribute("hx-get") + location.search.replace(/([?&])workspace=/, "$1path="));
  } else {
    dialog.close();
    loadAndReset(live, location.pathname + location.search);
  }
}

live.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-dialog]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  dialog.showModal();
  finder.dataset.jsReset = "";
  go(finder, link.getAttribute("href"));
});

dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
dialog.addEventListener("close", () => {
  if (dialog.open) return; // It has been opened again already.
  load(finder, null);
  if (wantsDialog()) history.pushState(null, "", live.dataset.url);
});

live.addEventListener("htmx:afterSwap", restoreDrafts);
restoreDrafts();

addEventListener("popstate", followAddress);
document.addEventListener("DOMContentLoaded", () => wantsDialog() && setTimeout(followAddress));
