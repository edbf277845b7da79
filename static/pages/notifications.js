// Browser notifications, for someone who has asked for them. The site says what is news, and words it.
import { isTheSite } from "../runtime/site-proof.js";
import { activeWorker } from "../shared/worker-registration.js";

const KEY = "rabisite:notify";
const ANSWER_MS = 60_000;
const REST_MS = 300;
const RETRY_S = 10;

const live = document.getElementById("live");
let memory = null; // of what this page has been told. Only the site reads it.
let isAsking = false;
let isOutdated = false;
let timer;

function stored(value) {
  try {
    if (value !== undefined) localStorage.setItem(KEY, value);
    return localStorage.getItem(KEY);
  } catch {
    return value;
  }
}

const isOn = () => stored() === "on" && globalThis.Notification?.permission === "granted";
const toggle = () => live.querySelector("#notify button");

function show() {
  // With notifications on, a hidden tab counts as someone looking, so a Manager without events is polled.
  live.dataset.awake = isOn() ? "looking" : "";
  if (!toggle() || !globalThis.Notification || !navigator.serviceWorker) return;
  toggle().hidden = false;
  toggle().ariaPressed = isOn();
}

async function announce({ heading, title, url, tag }) {
  try {
    await (await activeWorker()).showNotification(heading, { body: title, tag, data: { url } });
  } catch {
    live.dispatchEvent(new CustomEvent("report", { bubbles: true, detail: toggle()?.dataset.denied }));
  }
}

// Returns the seconds after which to ask again, if any.
async function ask() {
  if (!(await isTheSite())) return RETRY_S;
  const response = await fetch(live.dataset.news, { method: "POST", body: JSON.stringify(memory), signal: AbortSignal.timeout(ANSWER_MS) });
  if (!response.ok) return response.status < 500 ? null : RETRY_S;
  const answer = await response.json();
  if (!isOn()) return null;
  memory = answer.memory;
  if (answer.notification) announce(answer.notification);
  return answer.seconds;
}

// One question at a time, since each answer depends on the last.
async function check() {
  show();
  if (!isOn()) memory = null;
  isOutdated = true;
  if (isAsking || !isOn()) return;
  [isAsking, isOutdated] = [true, false];
  clearTimeout(timer);
  const seconds = await ask().catch(() => RETRY_S);
  isAsking = false;
  if (isOutdated) timer = setTimeout(check, REST_MS);
  else if (seconds !== null) timer = setTimeout(check, seconds * 1000);
}

live.addEventListener("click", async ({ target }) => {
  if (!target.closest("#notify button")) return;
  const wanted = !isOn();
  const granted = wanted && (await Notification.requestPermission()) === "granted";
  stored(granted ? "on" : "off");
  if (wanted && !granted) live.dispatchEvent(new CustomEvent("report", { bubbles: true, detail: toggle().dataset.denied }));
  check();
});
live.addEventListener("htmx:afterSwap", check);
check();
