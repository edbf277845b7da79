// The service worker that shows notifications. Android has no other way to show one.
export async function activeWorker() {
  const registration = await navigator.serviceWorker.register(new URL("../service-worker.js", import.meta.url));
  // It controls no page, so `ready` would never settle.
  while (!registration.active) {
    const worker = registration.installing ?? registration.waiting;
    if (!worker) throw new Error("The service worker did not install.");
    await new Promise((resolve) => worker.addEventListener("statechange", resolve, { once: true }));
  }
  return registration;
}
