// Says whether the user is at this page: when that changes, and again and again while they are.
const HEARTBEAT_MS = 15_000; // A third of the lease in recap/presence.py.

const clientId = [...crypto.getRandomValues(new Uint32Array(3))].map((each) => each.toString(36)).join("");
let seq = 0;

// A page has the focus also while one of its frames has it.
export const isAttended = () => !document.hidden && document.hasFocus();

// Returns the function that leaves.
export function attend(send) {
  const left = new AbortController();
  let told = null;
  let settling;

  function report(isActive, isDue = false) {
    if (isActive === told && !(isActive && isDue)) return;
    told = isActive;
    send({ clientId, seq: ++seq, presence: isActive ? "active" : "away" });
  }

  const on = (target, name, action) => target.addEventListener(name, action, { signal: left.signal });
  const look = () => report(isAttended());
  on(window, "focus", look);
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
