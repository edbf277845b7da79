// A browser notification for each new request, for someone who has asked for them.
import { activeWorker } from "../shared/worker-registration.js";

const KEY = "rabisite:notify";
const live = document.getElementById("live");
let known = null;
let wasWhole = false;

function stored(value) {
  try {
    if (value !== undefined) localStorage.setItem(KEY, value);
    return localStorage.getItem(KEY);
  } catch {
    return value;
  }
}

const isOn = () => stored() === "on" && globalThis.Notification?.permission === "granted";
const nameOf = ({ dataset }) => dataset.request + dataset.version;
const toggle = () => live.querySelector("#notify button");

function show() {
  // With notifications on, a hidden tab counts as someone looking, so a Manager without events is polled.
  live.dataset.awake = isOn() ? "looking" : "";
  if (!toggle() || !globalThis.Notification || !navigator.serviceWorker) return;
  toggle().hidden = false;
  toggle().ariaPressed = isOn();
}

async function announce({ dataset, href, textContent }) {
  // The tag makes several open tabs, and a push, show one notification.
  const options = { body: textContent, tag: nameOf({ dataset }), data: { url: href } };
  try {
    await (await activeWorker()).showNotification(dataset.heading, options);
  } catch {
    live.dispatchEvent(new CustomEvent("report", { bubbles: true, detail: toggle()?.dataset.denied }));
  }
}

function check() {
  show();
  const watch = document.getElementById("watch");
  if (!watch.dataset.title) return; // During a search it says nothing about what waits.
  const requests = [...watch.querySelectorAll("[data-request]")];
  // A first scan finds plans' requests that are not new. A session's own have versions, and need no Manager.
  const isNew = (each) => !known.has(nameOf(each)) && (each.dataset.version || (wasWhole && watch.dataset.whole));
  if (known && isOn()) requests.filter(isNew).slice(-5).forEach(announce);
  known = new Set(requests.map(nameOf));
  wasWhole = Boolean(watch.dataset.whole);
}

live.addEventListener("click", async ({ target }) => {
  if (!target.closest("#notify button")) return;
  const wanted = !isOn();
  const granted = wanted && (await Notification.requestPermission()) === "granted";
  stored(granted ? "on" : "off");
  if (wanted && !granted) live.dispatchEvent(new CustomEvent("report", { bubbles: true, detail: toggle().dataset.denied }));
  show();
});
live.addEventListener("htmx:afterSwap", check);
check();
