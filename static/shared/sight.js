// Whether an element is on screen, and whether its page has the user's keys.
// A page finds out by itself, so this holds in any frame, whatever its host tells it.
const LEAST_SHARE = 0.5;
const LOOK_EVERY_MS = 100;
const FOCUS_RETURN_MS = 500;

// What this document knows without waiting. A frame that is hidden as a whole still passes.
function isDrawn(element) {
  if (document.hidden) return false;
  if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
  const { x, y, width, height } = element.getBoundingClientRect();
  const topmost = document.elementFromPoint(x + width / 2, y + height / 2);
  return element.contains(topmost);
}

// Only an IntersectionObserver sees past the frame's edge, to the browser's window.
function observe(element, hear) {
  const tell = (entries) => hear(entries.every((entry) => entry.intersectionRatio >= LEAST_SHARE));
  const observer = new IntersectionObserver(tell, { threshold: LEAST_SHARE });
  observer.observe(element);
  return observer;
}

// Chromium also tells a frame when its host covers it or makes it invisible.
// Under some harmless styles it never calls the frame visible, so only a change counts.
function whenHostConceals(element, action, signal) {
  let wasVisible = false;
  const hear = (entries) => {
    for (const { isVisible } of entries) {
      if (wasVisible && !isVisible && !signal.aborted) action();
      wasVisible = isVisible;
    }
  };
  const observer = new IntersectionObserver(hear, { trackVisibility: true, delay: LOOK_EVERY_MS });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}

export async function isOnScreen(element) {
  if (!isDrawn(element)) return false;
  const { promise, resolve } = Promise.withResolvers();
  const observer = observe(element, resolve);
  const isInView = await promise;
  observer.disconnect();
  return isInView && isDrawn(element);
}

// Calls `action` whenever the element is found off screen, until `signal` ends it.
export function whenOffScreen(element, action, signal) {
  const look = () => isDrawn(element) || action();
  const observer = observe(element, (isInView) => isInView || signal.aborted || action());
  // No event says that an element has been covered or made invisible.
  const timer = setInterval(look, LOOK_EVERY_MS);
  document.addEventListener("visibilitychange", look, { signal });
  if (parent !== window) whenHostConceals(element, action, signal);
  signal.addEventListener("abort", () => {
    observer.disconnect();
    clearInterval(timer);
  });
}

// Calls `action` when keys start to go elsewhere: to the host, a frame or another window.
export function whenFocusLeaves(action, signal) {
  const hasKeys = () => document.hasFocus() && !document.activeElement?.matches("iframe");
  addEventListener("blur", action, { signal });
  // The focus may have left already, or be on its way back from the browser's permission prompt.
  const timer = setTimeout(() => hasKeys() || action(), FOCUS_RETURN_MS);
  signal.addEventListener("abort", () => clearTimeout(timer));
}
