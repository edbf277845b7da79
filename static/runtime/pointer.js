// A button that an update puts under the pointer takes no click for a moment: that click was meant for what was there.
const GUARD_MS = 1000;
let place = null;

const buttonUnderPointer = () => place && document.elementsFromPoint(place.x, place.y)[0]?.closest("[data-guarded] button");

export function guardingThePointer(update) {
  const before = buttonUnderPointer();
  update();
  const after = buttonUnderPointer();
  if (!after || after === before) return;
  after.dataset.jsGuarded = "";
  setTimeout(() => delete after.dataset.jsGuarded, GUARD_MS);
}

for (const name of ["pointermove", "pointerdown"]) document.addEventListener(name, ({ clientX, clientY }) => (place = { x: clientX, y: clientY }));

// Once its button is pressed, the pointer is aimed at nothing until it moves, and a list may rearrange itself.
document.addEventListener("submit", ({ target }) => {
  if (target.closest("[data-guarded]")) document.documentElement.setAttribute("data-js-resting", "");
}, true);
