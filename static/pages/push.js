// The button that turns Web Push on or off for this browser.
import { activeWorker } from "../shared/worker-registration.js";

const report = (text) => document.dispatchEvent(new CustomEvent("report", { detail: text }));
const tell = (button, values) => htmx.ajax("POST", button.dataset.address, { source: button, target: "#devices", values });

async function toggle(button) {
  const isOn = "on" in button.dataset;
  if (isOn) await tell(button, { do: "unsubscribe" });
  else if ((await Notification.requestPermission()) !== "granted") return report(button.dataset.denied);
  const { pushManager } = await activeWorker();
  await (await pushManager.getSubscription())?.unsubscribe(); // It may be for another key of the site's.
  if (isOn) return;
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: button.dataset.publicKey });
  await tell(button, { do: "subscribe", subscription: JSON.stringify(subscription) });
}

document.addEventListener("click", ({ target }) => {
  if (target.id === "push") toggle(target).catch(() => report(target.dataset.unable));
});
