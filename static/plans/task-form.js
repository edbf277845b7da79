// The form of a new task: its dialog on the home page, and a draft that outlasts a reload.
import { read, write } from "./drafts.js";

const KEY = "rabisite:new-task";
const KEPT = ["text", "folder", "nonce"]; // With its nonce, a start that the reload cut off cannot happen twice.
const dialog = document.getElementById("new-task");

function remember(form) {
  write(KEY, form.elements.text.value ? Object.fromEntries(KEPT.map((name) => [name, form.elements[name].value])) : null);
}

function restore() {
  const form = document.querySelector("#task-form[data-kept]:not([data-bound], [data-js-restored])");
  if (!form) return;
  form.dataset.jsRestored = "";
  const draft = read(KEY);
  if (draft && !form.elements.text.value) for (const name of KEPT) form.elements[name].value = draft[name];
}

document.addEventListener("click", (event) => {
  if (!dialog || !event.target.closest("[data-new-task]") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  dialog.showModal();
  // What was typed stays. An empty form is fetched again, since the agents and plans on offer may have changed.
  if (!dialog.querySelector("textarea")?.value) htmx.trigger(dialog.querySelector("[hx-get]"), "opened");
});

document.addEventListener("input", ({ target }) => target.form?.matches("#task-form[data-kept]") && remember(target.form));

document.addEventListener("keydown", (event) => {
  const form = event.target.closest?.("#task-form");
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  [...form.querySelectorAll("[name=when]")].find((each) => each.offsetParent).click();
});

document.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.elt.matches("#task-form[data-kept]") && detail.xhr.getResponseHeader("HX-Redirect")) write(KEY, null);
});

document.addEventListener("htmx:afterSwap", restore);
restore();
