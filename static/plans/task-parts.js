// The parts of a task's form that the server draws again when a field that they follow has changed.
const FOLLOWED = {
  choices: ["folder", "agent", "model", "effort", "mode"],
  worktree: ["folder", "worktree"],
  schedule: ["repeat"],
};
const KEPT = ["choices", "worktree"];
const NOT_KEPT = ["reading", "accepted"]; // A draft has seen no conflict.

const partOf = (form, name) => form.querySelector(`[data-part=${name}]`);

function redraw(form, name) {
  const part = partOf(form, name);
  if (part && (name !== "worktree" || form.elements.worktree.checked)) htmx.trigger(part, "redraw");
}

function showTiming(form) {
  const isTimed = form.toggleAttribute("data-js-timed", Boolean(form.elements.at?.value || form.elements.repeat?.value.trim()));
  const button = form.querySelector("[data-timed]");
  button.textContent = isTimed ? button.dataset.timed : button.dataset.atOnce;
  if (isTimed) form.querySelector("#task-timing").open = true;
}

function fieldsIn(part) {
  const fields = [...part.querySelectorAll("[name]:not([type=checkbox]:not(:checked))")];
  return fields.filter(({ name }) => !NOT_KEPT.includes(name)).map(({ name, value }) => [name, value]);
}

export const partsOf = (form) => Object.fromEntries(KEPT.map((name) => [name, fieldsIn(partOf(form, name))]));

// The server decides what still holds for this agent and this repository, and draws that.
export function putPartsBack(form, parts) {
  const hidden = ([name, value]) => Object.assign(document.createElement("input"), { type: "hidden", name, value });
  for (const name of KEPT) partOf(form, name).replaceChildren(...parts[name].map(hidden));
}

export function drawParts(form) {
  showTiming(form);
  // A refused form came with its parts, and with messages in them.
  const names = "bound" in form.dataset ? ["choices"] : Object.keys(FOLLOWED);
  // htmx takes up new markup a moment after it is shown.
  htmx.process(form);
  for (const name of names) redraw(form, name);
}

function follow({ type, target: { form, name } }) {
  if (!form?.matches("#task-form")) return;
  showTiming(form);
  if (type !== (name === "repeat" ? "input" : "change")) return;
  for (const [part, names] of Object.entries(FOLLOWED)) if (names.includes(name)) redraw(form, part);
}

for (const type of ["input", "change"]) document.addEventListener(type, follow);

// The choices come at once, and then again with the agent's lists, which take a second or more.
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.matches("[data-part]:has([name=reading])")) redraw(target.closest("form"), "choices");
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-suggested]");
  if (!button) return;
  const field = button.form.elements.setup_command;
  field.value = button.dataset.suggested;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  field.focus();
  button.remove();
});
