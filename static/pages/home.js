// The home page: the list, and which of its rows is open in the pane.
import "../plans/finder.js";
import { load } from "../runtime/live.js";
import { onKey } from "./keys.js";
import "./notifications.js";
import { notesOfPane, pane, show } from "./pane.js";

const DIGESTS_SENT = 300;

const list = document.getElementById("live");
const wide = matchMedia("(min-width: 860px)"); // as in list.css
let chosenKey = notesOfPane()?.subject;
let wasAskedFor = false; // A row that opens by itself scrolls nothing.

const rows = () => [...list.querySelectorAll("#sessions > .session:not([data-js-gone])")];
const chosen = () => rows().find((row) => row.dataset.key === chosenKey);
const isBlocked = (row) => row.dataset.mark === "blocked";

function markChosen() {
  for (const row of list.querySelectorAll("#sessions > .session")) {
    const isChosen = row.dataset.key === chosenKey;
    row.toggleAttribute("data-js-chosen", isChosen);
    const link = row.firstElementChild;
    if (link.ariaCurrent !== (isChosen ? "true" : null)) link.ariaCurrent = isChosen ? "true" : null;
  }
}

function choose(row, { isAskedFor = true } = {}) {
  [chosenKey, wasAskedFor] = [row.dataset.key, isAskedFor];
  markChosen();
  show(row.firstElementChild.getAttribute("href"), { isAnother: true });
  if (!isAskedFor) return;
  row.firstElementChild.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function closePane() {
  chosenKey = undefined;
  load(pane, null);
  history.replaceState(history.state, "", list.dataset.url);
  markChosen();
}

function step(distance) {
  const all = rows();
  if (!all.length) return stepThroughResults(distance);
  const next = chosen() ? all[all.indexOf(chosen()) + distance] : all[0];
  if (next) choose(next);
}

function stepThroughResults(distance) {
  const all = [...list.querySelectorAll("[data-row]")];
  const place = all.indexOf(document.activeElement);
  all[place < 0 ? 0 : place + distance]?.focus();
}

// The rows below the chosen one, and then those above it, as they stand before the answer moves any.
function othersInOrder() {
  const all = rows();
  const place = all.indexOf(chosen());
  return { below: all.slice(place + 1), above: all.slice(0, Math.max(place, 0)) };
}

function goOnAfter(form, xhr) {
  const left = chosenKey;
  const { below, above } = othersInOrder();
  const isDone = form.matches(".row-actions");
  xhr.addEventListener("load", () => {
    const isTypingElsewhere = document.activeElement.matches("textarea, [type=search]") && !form.contains(document.activeElement);
    if (xhr.status !== 200 || chosenKey !== left || isTypingElsewhere) return;
    const candidates = isDone ? [...below, ...above.reverse()] : [...below, ...above, ...rows()].filter(isBlocked);
    const next = candidates.find((row) => row.isConnected && row.dataset.key !== left);
    if (next) choose(next);
    else if (isDone) closePane();
  });
}

pane.addEventListener("htmx:beforeRequest", ({ target: form, detail }) => {
  const action = detail.requestConfig.formData.get("do");
  const isLastAnswer = form.closest(".needs-you") && pane.querySelectorAll(".needs-you:not([data-js-left])").length === 1;
  if (isLastAnswer || action === "done") goOnAfter(form, detail.xhr);
});

pane.addEventListener("htmx:afterSwap", ({ detail }) => {
  if (detail.target !== pane) return;
  const notes = notesOfPane();
  if ("unknown" in notes) return closePane();
  chosenKey = notes.subject; // A task's row becomes its session's when it starts.
  markChosen();
  if (!wide.matches && wasAskedFor && "jsNew" in pane.dataset) pane.scrollIntoView({ block: "nearest" });
});

// The address names what the user has opened, so that a reload or a link shows the same.
pane.addEventListener("shown", ({ detail: url }) => {
  const address = new URL(list.dataset.url, location.href);
  for (const [name, value] of new URL(url, location.href).searchParams) address.searchParams.set(name, value);
  history.replaceState(history.state, "", address);
});

list.addEventListener("click", (event) => {
  if (event.target.closest("[data-show-keys]")) document.getElementById("keys").showModal();
  // A name on the card opens its row. If the list does not show that, the link opens it as a page.
  const named = event.target.closest("[data-opens]")?.dataset.opens;
  const row = event.target.closest("#sessions > .session") ?? rows().find((each) => each.dataset.key === named);
  if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (row === chosen() && !wide.matches) return; // A second tap opens the whole page.
  event.preventDefault();
  if (row !== chosen() || named) choose(row);
  else if (!event.detail) pane.querySelector(".scroll, iframe")?.focus(); // by Enter
});

// The server leaves out the rows that are drawn already.
list.addEventListener("htmx:configRequest", ({ target, detail }) => {
  if (target === list) detail.headers["Drawn-Rows"] = rows().slice(0, DIGESTS_SENT).map((row) => row.dataset.digest).join(" ");
});

list.addEventListener("htmx:afterSwap", () => {
  const lacking = list.querySelectorAll("[data-same]"); // Another answer removed these rows meanwhile.
  for (const each of lacking) each.remove();
  if (lacking.length) htmx.trigger(list, "refresh");
  const blocked = rows().find(isBlocked);
  if (!chosenKey && blocked && !("jsHeld" in list.dataset)) choose(blocked, { isAskedFor: false });
  markChosen();
});

onKey("j", () => step(1));
onKey("k", () => step(-1));
for (const [key, distance] of [["ArrowDown", 1], ["ArrowUp", -1]]) {
  onKey(key, (target) => {
    const next = target.closest("#sessions > .session") && rows()[rows().indexOf(target.parentElement) + distance];
    return next ? choose(next) : false;
  });
}
onKey("Escape", (target) => (chosen() && !list.contains(target) ? chosen().firstElementChild.focus() : false));
// With nothing to answer in the pane, the key only brings up the next thing that is.
onKey("a", () => (rows().some(isBlocked) && !(chosen() && isBlocked(chosen())) ? choose(rows().find(isBlocked)) : false));

markChosen();
chosen()?.scrollIntoView({ block: "nearest" });
