// What every page does.
import "./frame-files.js";
import "./framed.js";
import "./morph.js";
import { follow } from "./live.js";
import { showTimes } from "./times.js";

const COLOURS = ["accent", "fill", "text", "dark-fill", "dark-text"];
const failure = document.getElementById("failure");
let failureTimer;

// The Content-Security-Policy forbids style attributes in markup, but not this.
function paint() {
  for (const badge of document.querySelectorAll("[data-colours]")) {
    const colours = badge.dataset.colours.split(" ");
    COLOURS.forEach((name, index) => badge.style.setProperty(`--badge-${name}`, colours[index] ?? ""));
  }
  showTimes();
}

function report(text) {
  failure.textContent = text;
  failure.hidden = false;
  clearTimeout(failureTimer);
  failureTimer = setTimeout(() => (failure.hidden = true), 10_000);
}

function messageOf(xhr) {
  const type = xhr.getResponseHeader("Content-Type") ?? "";
  if (type.startsWith("application/json")) return JSON.parse(xhr.responseText).message;
  return type.startsWith("text/plain") ? xhr.responseText : `HTTP ${xhr.status}`;
}

document.addEventListener("report", ({ detail }) => report(detail));
for (const name of ["htmx:afterSwap", "drawn"]) document.addEventListener(name, paint);
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.getResponseHeader("Content-Type")?.startsWith("text/html")) return;
  detail.shouldSwap = false; // A guard's refusal is a message, not a fragment.
  detail.isError = true;
});
document.addEventListener("htmx:responseError", ({ detail }) => report(messageOf(detail.xhr)));
for (const name of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(name, ({ target }) => target.matches("[data-live]") || report(failure.dataset.unreachable));
}

// A sandboxed iframe has no confirm(), so such a button asks by wanting a second, separate click.
// It is no submit button, or one click would do while this script is on its way.
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-confirm]");
  if (!button) return;
  if ("jsArmed" in button.dataset && event.detail < 2) return button.form.requestSubmit();
  button.dataset.jsArmed = "";
  button.addEventListener("blur", () => delete button.dataset.jsArmed, { once: true });
}, true);

// A menu closes when it has been used, or left.
function closeMenus(isLeft) {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = !isLeft(menu);
}
document.addEventListener("click", ({ target }) => closeMenus((menu) => !menu.contains(target) || target.closest("a, button:not([aria-pressed])")));
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(() => true));

// The Enter that picks a Chinese word must not also submit. Safari reports it only as key code 229.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.isComposing || event.keyCode === 229)) return;
  event.stopPropagation();
  if (event.target.matches("input")) event.preventDefault();
}, true);

paint();
if (document.getElementById("live")) document.addEventListener("DOMContentLoaded", follow);
