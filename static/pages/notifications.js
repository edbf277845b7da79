// A browser notification for each new approval, for someone who has asked for them.
const KEY = "rabisite:notify";
const live = document.getElementById("live");
let known = null;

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
  if (!toggle() || !globalThis.Notification) return;
  toggle().hidden = false;
  toggle().ariaPressed = isOn();
}

function announce({ dataset, href, textContent }) {
  // The tag makes several open tabs show one notification.
  const title = document.getElementById("watch").dataset.announce;
  const notification = new Notification(title, { body: textContent, tag: dataset.approval });
  notification.onclick = () => {
    window.focus();
    location.assign(href);
  };
}

function check() {
  show();
  const watch = document.getElementById("watch");
  if (!watch.dataset.whole) return; // During a search, or a first scan, it says nothing about what is new.
  const approvals = [...watch.querySelectorAll("[data-approval]")];
  if (known && isOn()) approvals.filter((each) => !known.has(each.dataset.approval)).slice(-5).forEach(announce);
  known = new Set(approvals.map((each) => each.dataset.approval));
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
