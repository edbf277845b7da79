// The plan's editor: adding, moving and removing steps, and keeping all of it across a reload.
import { aboutPage, EDIT_PREFIX, read, write } from "./drafts.js";

const keyOf = (place) => EDIT_PREFIX + place.dataset.draftOf;
const placeOf = (element) => element.closest?.("#editor");

const baseOf = (form) => JSON.parse(form.elements.began.value);

// The texts that were typed, for a panel that has gone on to another plan.
function typedIn(form) {
  const { title, goal, steps } = baseOf(form);
  const before = new Set([title, goal, ...Object.values(steps).flatMap((step) => [step.title, step.detail])]);
  return [...form.querySelectorAll("textarea")].map((field) => field.value).filter((text) => text && !before.has(text));
}

function remember(place) {
  const form = place.querySelector("form");
  write(keyOf(place), form && { fields: [...new FormData(form)], about: aboutPage(), words: typedIn(form) });
}

// The list of steps is hidden behind the editor, but stays live. This says at each step what the list would.
function showLiveState() {
  const form = document.querySelector("#editor form");
  const list = document.getElementById("steps");
  if (!form || !list) return;
  const { steps } = baseOf(form);
  const drawn = new Map([...list.querySelectorAll(".steps > li")].map((each) => [each.dataset.key, each.dataset]));
  for (const item of form.querySelectorAll(":scope > ol > li")) {
    const id = item.querySelector("[name=step]").value;
    if (!Object.hasOwn(steps, id)) continue;
    const live = drawn.get(id);
    const hasChanged = live?.state !== steps[id].state;
    const line = item.querySelector(".live");
    const text = live ? (hasChanged || live.state === "open" ? live.now : "") : list.dataset.removed;
    if (line.textContent !== text) line.textContent = text;
    line.toggleAttribute("data-changed", hasChanged);
  }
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
  detail(_form, step) {
    step.querySelector("[data-do=detail]").remove();
    Object.assign(step.querySelector(".detail"), { hidden: false }).focus();
  },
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
  const fields = read(keyOf(place))?.fields;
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
  showLiveState();
  if (target.id !== "editor") return restore();
  const alert = target.querySelector("[role=alert]");
  if (alert) alert.scrollIntoView({ block: "center" });
  else target.querySelector("textarea")?.focus();
});
document.addEventListener("DOMContentLoaded", restore);
