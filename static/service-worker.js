// Shows what is pushed, and opens the page of a notification that is tapped. It caches nothing.
self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("push", (event) => {
  const { heading, title, url, tag } = event.data.json();
  // The next news of a plan or a task replaces its last on the screen, and must ring all the same.
  const options = { body: title, tag, renotify: true, data: { url }, icon: "runtime/icon-192.png" };
  event.waitUntil(self.registration.showNotification(heading, options));
});

async function show(path) {
  const url = new URL(path, self.location.origin).href;
  const pages = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const same = pages.find((each) => each.url === url);
  await (same ? same.focus() : self.clients.openWindow(url));
}

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data.url));
});
