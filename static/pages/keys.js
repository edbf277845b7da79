// Single keys, for whoever is not typing. An action returns false to leave its key to the next.
const FIELDS = "textarea, select, input:not([type=radio], [type=checkbox])";
const TYPING_PAUSE_MS = 1000;

const actions = new Map();
let strayKeyAt = -Infinity;

export function onKey(key, action) {
  actions.set(key, [...(actions.get(key) ?? []), action]);
}

// A key that decides something. It does nothing while it is held down, or among words that missed their field.
export function onDecidingKey(key, action) {
  onKey(key, (target, event) => (event.repeat || event.timeStamp - strayKeyAt < TYPING_PAUSE_MS ? undefined : action(target)));
}

export function press(key, target, event) {
  return (actions.get(key) ?? []).some((action) => action(target, event) !== false);
}

export const isPlainKey = (event) => !(event.isComposing || event.ctrlKey || event.metaKey || event.altKey);
export const isInAField = ({ target }) => Boolean(target.matches?.(FIELDS));

function isEscapeTaken(target) {
  const offers = target.getAttribute("aria-controls");
  return target.type === "search" || (offers && !document.getElementById(offers).hidden);
}

document.addEventListener("keydown", (event) => {
  if (!event.key || !isPlainKey(event) || document.querySelector("dialog[open], :popover-open")) return;
  const { target } = event;
  const key = event.key.length === 1 && !event.shiftKey ? event.key.toLowerCase() : event.key; // Caps Lock may be on.
  if (isInAField(event) && (key !== "Escape" || isEscapeTaken(target))) return;
  if (press(key, target, event)) {
    event.preventDefault();
    // A pointer that rests on the list no longer holds its rows in place.
    document.documentElement.setAttribute("data-js-resting", "");
    if (key !== "Escape") event.stopPropagation();
  } else if (key.length === 1 && !actions.has(key)) {
    strayKeyAt = event.timeStamp;
  }
}, true);

const help = document.getElementById("keys");
help.addEventListener("click", ({ target }) => target === help && help.close());
onKey("?", () => help.showModal());
onKey("n", () => document.querySelector("[data-new-task]")?.click());
