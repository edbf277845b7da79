// The plan's editor: adding, moving and removing steps, and keeping all of it across a reload.
import { read, write } from "./drafts.js";

const keyOf = (place) => `rabisite:edit:${place.dataset.draftOf}`;
const placeOf = (element) => element.closest?.("#editor");

function remember(place) {
  const form = place.querySelector("form");
  write(keyOf(place), form && [...new FormData(form)]);
}

function addStep(form) {
  const step = form.querySelector("template").content.firstElementChild.cloneNode(true);
  const id = `step-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  step.querySelector("[name=step]").value = id;
  for (const field of step.querySelectorAll("[name$=':']")) field.name += id;
  form.querySelector("ol").append(step);
  step.querySelector("textarea").focus();
}

// The neighbour is what moves, so that the pressed button keeps the focus.
const ACTIONS = {
  add: addStep,
  up: (_form, step) => step.previousElementSibling && step.after(step.previousElementSibling),
  down: (_form, step) => step.nextElementSibling && step.before(step.nextElementSibling),
  remove(form, step) {
    step.remove();
    form.querySelector("[data-do=add]").focus({ preventScroll: true });
  },
  cancel(form) {
    form.remove();
    document.getElementById("edit").focus();
  },
};

function restore() {
  const place = document.querySelector("#editor:not([data-js-restored])");
  if (!place) return;
  place.dataset.jsRestored = "";
  const fields = read(keyOf(place));
  if (!Array.isArray(fields)) return;
  const values = { ...Object.fromEntries(fields), step: fields.filter(([name]) => name === "step").map(([, id]) => id), do: "draw" };
  htmx.ajax("POST", place.dataset.address, { source: place, target: place, values });
}

document.addEventListener("click", ({ target }) => {
  const place = placeOf(target);
  if (!place || !target.dataset.do) return;
  ACTIONS[target.dataset.do](target.form, target.closest("li"));
  remember(place);
});
document.addEventListener("input", ({ target }) => placeOf(target) && remember(placeOf(target)));
document.addEventListener("edited", () => write(keyOf(document.getElementById("editor")), null));
document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "editor") return restore();
  const alert = target.querySelector("[role=alert]");
  if (alert) alert.scrollIntoView({ block: "center" });
  else target.querySelector("textarea")?.focus();
});
document.addEventListener("DOMContentLoaded", restore);
