// Single keys, for whoever is not typing. An action returns false to leave its key to the next.
const FIELDS = "textarea, select, input:not([type=radio], [type=checkbox])";
const TYPING_PAUSE_MS = 1000;
const NEXT_LETTER_MS = 300;

const actions = new Map();
let strayKeyAt = -Infinity;
let pending = null; // the timer of a letter that has not acted yet

export function onKey(key, action) {
  actions.set(key, [...(actions.get(key) ?? []), action]);
}

// A key that decides something. `prepare` gives the deed, or nothing if it is too soon, or false to leave the key.
// It does nothing while it is held down, or among words that missed their field. A letter may begin such a word.
export function onDecidingKey(key, prepare) {
  onKey(key, (target, event) => {
    if (event.repeat || event.timeStamp - strayKeyAt < TYPING_PAUSE_MS) return;
    const deed = prepare(target);
    if (!deed) return deed;
    if (Number(key)) return void deed();
    pending = setTimeout(() => {
      pending = null;
      deed();
    }, NEXT_LETTER_MS);
  });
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
  if (pending && (key.length === 1 || key === "Escape") && !event.repeat) {
    clearTimeout(pending);
    [pending, strayKeyAt] = [null, event.timeStamp];
  } else if (press(key, target, event)) {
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
