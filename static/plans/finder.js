// Lists whose state lives in the address: search as you type, filters, paging, and the keyboard.
import { load } from "../runtime/live.js";

const TYPING_PAUSE_MS = 60;
const DEFAULTS = { sort: "status", layout: "list" };
let typingTimer;
let isTyping = false;
let enterPending = null; // What was typed when Enter came before its rows.

const regionOf = (element) => element.closest?.("[data-live]");
const activeRegion = () => document.getElementById("live");
const rowsIn = (scope) => [...scope.querySelectorAll("[data-row]")].filter((row) => row.checkVisibility());

// Beside a pane, the list scrolls by itself.
const scroller = () => (getComputedStyle(activeRegion()).overflowY === "auto" ? activeRegion() : document.scrollingElement);

// The history entry keeps the scroll position and the row that was opened, for Back.
function rememberPlace(row = document.activeElement) {
  const address = row?.matches("a[data-row]") ? row.getAttribute("href") : null;
  history.replaceState({ top: scroller().scrollTop, address }, "");
}

function restorePlace(region) {
  const { top = 0, address } = history.state ?? {};
  scroller().scrollTop = top;
  [...region.querySelectorAll("a[href]")].find((each) => each.getAttribute("href") === address)?.focus({ preventScroll: true });
}

function openFirstRow(region) {
  const [first] = rowsIn(region);
  first?.focus();
  first?.click();
}

function go(region, url, { replace = false } = {}) {
  if (url === region.dataset.url) return;
  rememberPlace();
  history[replace ? "replaceState" : "pushState"](null, "", url);
  load(region, url);
}

function submit(form, options) {
  clearTimeout(typingTimer);
  const entries = [...new FormData(form)].filter(([name, value]) => value && value !== DEFAULTS[name]);
  const query = new URLSearchParams(entries).toString();
  go(regionOf(form), form.getAttribute("action") + (query && `?${query}`), options);
}

// The fields follow an address that did not come from them.
function loadAndReset(region, url) {
  region.dataset.jsReset = "";
  load(region, url);
}

function onType({ target, isComposing }) {
  if (!target.matches("[data-filters] [type=search]") || isComposing) return;
  enterPending = null;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => {
    submit(target.form, { replace: isTyping }); // Back skips a whole search, not one letter.
    isTyping = true;
  }, TYPING_PAUSE_MS);
}

document.addEventListener("input", onType);
document.addEventListener("compositionend", onType);
document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-filters] :not([type=search])")) return;
  isTyping = false;
  submit(target.form);
});
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-filters]")) return;
  event.preventDefault();
  submit(event.target, { replace: isTyping });
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-go]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  isTyping = false;
  if (!("stay" in link.dataset)) regionOf(link).dataset.jsReset = "";
  go(regionOf(link), link.getAttribute("href"));
});
document.addEventListener("click", ({ target }) => {
  const row = target.closest("a[data-row]");
  if (row) rememberPlace(row);
});
if (history.state) restorePlace(activeRegion());
document.addEventListener("htmx:afterSwap", ({ detail: { target: region } }) => {
  const search = region.querySelector("[data-filters] [type=search]");
  if (enterPending && search?.defaultValue.trim() === enterPending) {
    const isStillWanted = search.value.trim() === enterPending;
    enterPending = null;
    if (isStillWanted) openFirstRow(region);
  }
  if (!("jsReset" in region.dataset)) return;
  delete region.dataset.jsReset;
  region.querySelector("[data-filters]")?.reset();
  restorePlace(region);
});

addEventListener("popstate", () => {
  isTyping = false;
  loadAndReset(activeRegion(), location.pathname + location.search);
});

function neighbour(row, key, region) {
  const column = row.closest("[data-column]");
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const beside = column?.[key === "ArrowLeft" ? "previousElementSibling" : "nextElementSibling"];
    const rows = beside ? rowsIn(beside) : [];
    return rows[Math.min(rowsIn(column ?? region).indexOf(row), rows.length - 1)];
  }
  const rows = rowsIn(region);
  const place = rows.indexOf(row) + (key === "ArrowDown" ? 1 : -1);
  return place < 0 ? region.querySelector("[type=search]") : rows[place];
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.keyCode === 229 || event.ctrlKey || event.metaKey || event.altKey) return;
  const { key, target } = event;
  if (document.querySelector("dialog[open]")) return;
  const region = activeRegion();
  const search = region.querySelector("[type=search]");
  let next;
  if (key === "/" && !target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
    next = search;
    search?.select();
  } else if (key.startsWith("Arrow") && target.matches("[data-row]")) {
    next = neighbour(target, key, region);
  } else if (target === search && key === "ArrowDown") {
    next = rowsIn(region)[0];
  } else if (target === search && key === "Enter" && isCurrent(region, search)) {
    event.preventDefault();
    openFirstRow(region);
  } else if (target === search && key === "Enter") {
    enterPending = search.value.trim(); // The form is submitted, and its first row is opened when it comes.
  } else if (key === "Escape" && target === search && search.value) {
    search.value = "";
    submit(search.form, { replace: isTyping });
    next = search;
  } else if (key === "Escape" && target.matches("[data-row]")) {
    next = search;
  }
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

// Enter opens the first row only once the rows are those of what is typed.
function isCurrent(region, search) {
  return search.value.trim() && search.value === search.defaultValue && !region.classList.contains("htmx-request");
}
