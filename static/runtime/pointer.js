// A button that an update puts under the pointer takes no click for a moment: that click was meant for what was there.
// Neither does a request's new button anywhere, since a finger, or a pointer on its way, cannot be seen coming.
const GUARD_MS = 1000;
const ASKED_FOR_MS = 400; // The user has opened it, and expects it.
let place = null;

const buttonUnderPointer = () => place && document.elementsFromPoint(place.x, place.y)[0]?.closest("[data-guarded] button");
const answerButtons = () => [...document.querySelectorAll("[data-guarded] .needs-you button")];

function guard(button, delay) {
  button.dataset.jsGuarded = "";
  setTimeout(() => delete button.dataset.jsGuarded, delay);
}

export function guardingThePointer(update, { isAskedFor }) {
  const [before, known] = [buttonUnderPointer(), answerButtons()];
  update();
  const after = buttonUnderPointer();
  if (after && after !== before) guard(after, GUARD_MS);
  for (const button of answerButtons()) {
    if (button !== after && !known.includes(button)) guard(button, isAskedFor ? ASKED_FOR_MS : GUARD_MS);
  }
}

for (const name of ["pointermove", "pointerdown"]) document.addEventListener(name, ({ clientX, clientY }) => (place = { x: clientX, y: clientY }));

// Once its button is pressed, the pointer is aimed at nothing until it moves, and a list may rearrange itself.
document.addEventListener("submit", ({ target }) => {
  if (target.closest("[data-guarded]")) document.documentElement.setAttribute("data-js-resting", "");
}, true);
