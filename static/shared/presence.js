// Says whether the user is at this page: when that changes, and again and again while they are.
const HEARTBEAT_MS = 15_000; // A third of the lease in recap/presence.py.
const LEFT_ALONE_MS = 60_000;
const TOUCHED = "rabisite:touched";

const clientId = [...crypto.getRandomValues(new Uint32Array(3))].map((each) => each.toString(36)).join("");
let seq = 0;
let touchedAt = Date.now();

// A page has the focus also while one of its frames has it.
export const isAttended = () => !document.hidden && document.hasFocus();

// A page keeps the focus when its user walks away, so each report says how long it has been untouched.
function noteTouch() {
  const wasLeftAlone = Date.now() - touchedAt > LEFT_ALONE_MS;
  touchedAt = Date.now();
  if (wasLeftAlone) dispatchEvent(new Event(TOUCHED));
}
for (const name of ["focus", "visibilitychange", "keydown", "pointerdown", "pointermove", "wheel"]) {
  addEventListener(name, noteTouch, { passive: true });
}

// Returns the function that leaves.
export function attend(send) {
  const left = new AbortController();
  let told = null;
  let settling;

  function report(isActive, isDue = false) {
    if (isActive === told && !(isActive && isDue)) return;
    told = isActive;
    send({ clientId, seq: ++seq, presence: isActive ? "active" : "away", idle: Math.round((Date.now() - touchedAt) / 1000) });
  }

  const on = (target, name, action) => target.addEventListener(name, action, { signal: left.signal });
  const look = () => report(isAttended());
  on(window, "focus", look);
  on(window, TOUCHED, () => report(isAttended(), true));
  on(window, "pageshow", look);
  on(window, "blur", () => (settling = setTimeout(look))); // The focus may be on its way into a frame.
  on(window, "pagehide", () => report(false));
  on(document, "visibilitychange", look);
  const timer = setInterval(() => report(isAttended(), true), HEARTBEAT_MS);
  look();
  return () => {
    left.abort();
    clearInterval(timer);
    clearTimeout(settling);
    report(false);
  };
}
