// The pane of one session: showing another session or tab in it, its drafts, and its keys.
import { restoreDrafts } from "../plans/composers.js";
import { showLostRequests } from "../plans/lost-drafts.js";
import { load } from "../runtime/live.js";
import { isInAField, isPlainKey, onDecidingKey, onKey, press } from "./keys.js";
import { followRequest, OPENED_MS } from "./request-keys.js";

const KEYS_FROM_A_TAB = ["j", "k", "t", "n", "?"];
const DIGEST_HEADER = "Drawn-Pane";

export const pane = document.querySelector(".pane");
export const notesOfPane = () => pane.querySelector(":scope > [data-watch]")?.dataset;
let outdated = null; // selects the parts that the next answer replaces
let waiting = null; // what a key asked for meanwhile
let done = { button: null, since: 0 }; // Each turn has a Done button of its own.

export function show(url, { isAnother = false } = {}) {
  outdated = isAnother || outdated === "*" ? "*" : ":not([data-watch], header)";
  pane.ariaBusy = "true";
  load(pane, url);
  pane.dispatchEvent(new CustomEvent("shown", { detail: url }));
}

function takeIn({ wasOpened }) {
  restoreDrafts();
  showLostRequests(notesOfPane()?.session);
  followRequest({ wasOpened });
  const button = pane.querySelector('[data-shortcut="e"]');
  if (button !== done.button) done = { button, since: performance.now() };
  const asked = waiting;
  waiting = null;
  asked?.();
}

pane.addEventListener("htmx:configRequest", ({ target, detail }) => {
  if (target !== pane) return;
  if (outdated) detail.parameters.first = 1;
  else detail.headers[DIGEST_HEADER] = pane.dataset.digest; // The server sends nothing if that is still what it would draw.
});

// Morphing would keep a form that has a draft, as one that can no longer be sent. Its draft is stored, and comes back.
pane.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target !== pane || !detail.shouldSwap) return;
  pane.dataset.digest = detail.xhr.getResponseHeader(DIGEST_HEADER) ?? pane.dataset.digest;
  pane.toggleAttribute("data-js-new", Boolean(outdated));
  if (outdated) for (const part of pane.querySelectorAll(`:scope > ${outdated}`)) part.remove();
  outdated = pane.ariaBusy = null;
});

pane.addEventListener("htmx:afterSwap", ({ detail }) => detail.target === pane && takeIn({ wasOpened: "jsNew" in pane.dataset }));

pane.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-pane]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(link.getAttribute("href"));
  if (pane.id === "live") history.replaceState(history.state, "", link.href);
});

// What is typed next is the note on that line, and no shortcut.
pane.addEventListener("click", ({ target }) => {
  const line = target.closest(".plan-lines summary")?.parentElement;
  if (line && !line.open) setTimeout(() => line.querySelector("textarea").focus());
});

// Changes and Plan are pages of their own, in a frame.
function adopt(frame) {
  const inside = frame.contentDocument;
  frame.dataset.jsLoaded = "";
  if (!inside) return;
  inside.documentElement.dataset.inTab = "";
  inside.addEventListener("keydown", (event) => {
    if (!KEYS_FROM_A_TAB.includes(event.key) || !isPlainKey(event) || isInAField(event)) return;
    event.preventDefault();
    pane.querySelector(".tabs [aria-current]").focus();
    press(event.key, frame, event);
  });
  inside.addEventListener("click", ({ target }) => {
    const link = target.closest("a[href]");
    if (!link || link.origin !== location.origin || !["/", "/session/", "/task/"].includes(link.pathname)) return;
    const address = new URL(link.href);
    if (!document.body.matches(".embedded")) address.searchParams.delete("embed");
    Object.assign(link, { href: address, target: "_parent" });
  }, true);
}

pane.addEventListener("load", ({ target }) => target.matches("iframe") && adopt(target), true);
for (const frame of pane.querySelectorAll("iframe")) {
  if (frame.contentDocument?.readyState === "complete" && frame.contentDocument.URL !== "about:blank") adopt(frame);
}

// While another row is on its way, a key is meant for that one.
function onceShown(action) {
  if (pane.ariaBusy) waiting = action;
  else action();
}

function goToNextTab() {
  const current = pane.querySelector(".tabs [aria-current]");
  (current?.nextElementSibling ?? pane.querySelector(".tabs a"))?.click();
}

onKey("t", () => onceShown(goToNextTab));
onKey("r", () => onceShown(() => pane.querySelector(".reply textarea")?.focus()));
onDecidingKey("e", () => {
  const hasBeenSeen = !pane.ariaBusy && pane.checkVisibility() && performance.now() - done.since > OPENED_MS;
  const { button } = done;
  if (hasBeenSeen && button) return () => pane.ariaBusy || (button.isConnected && button.click());
});

takeIn({ wasOpened: true });
