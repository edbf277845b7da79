// The form of a new task: its dialog on the home page, its shortcut, and when its draft is kept.
import { forget, remember, restore } from "./task-draft.js";
import { drawParts } from "./task-parts.js";

const dialog = document.getElementById("new-task");
const isOurs = (form) => form?.matches("#task-form");

function restoreOnce() {
  const form = document.querySelector("#task-form:not([data-js-restored])");
  if (!form) return;
  form.dataset.jsRestored = "";
  restore(form);
  drawParts(form);
}

document.addEventListener("click", (event) => {
  if (!dialog || !event.target.closest("[data-new-task]") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  dialog.showModal();
  // What was typed stays. An empty form is fetched again, since the agents and plans on offer may have changed.
  if (!dialog.querySelector("textarea")?.value) htmx.trigger(dialog.querySelector("[hx-get]"), "opened");
});

document.addEventListener("input", ({ target }) => isOurs(target.form) && remember(target.form));
// Another tab may have stored its own draft since, which a refusal would bring into this form.
document.addEventListener("submit", ({ target }) => isOurs(target) && remember(target), true);

document.addEventListener("keydown", (event) => {
  const form = event.target.closest?.("#task-form");
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  [...form.querySelectorAll("[name=when]")].find((each) => each.offsetParent).click();
});

document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (isOurs(detail.elt) && detail.xhr.getResponseHeader("HX-Redirect")) forget(detail.elt);
});

document.addEventListener("htmx:afterSwap", restoreOnce);
restoreOnce();
