"""Scripts that tests run in a page."""

SET_HIDDEN = """hidden => {
  Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
  document.dispatchEvent(new Event("visibilitychange"));
}"""

RECORD_NOTIFICATIONS = """window.shown = [];
window.Notification = class {
  static permission = "default";
  static async requestPermission() { return (this.permission = "granted"); }
  constructor() { throw new TypeError("As on Android."); }
};
if (window.ServiceWorkerRegistration) {
  ServiceWorkerRegistration.prototype.showNotification = async (title, {body}) => shown.push(`${title}: ${body}`);
}"""
DENY_STORAGE = """for (const name of ["localStorage", "indexedDB"]) {
  Object.defineProperty(window, name, {get() { throw new Error("denied"); }});
}"""
