// Keeps #live current: the server says over a WebSocket that something changed, and htmx fetches it.
const SILENCE_MS = 40_000; // The server speaks every 15 s.
const LONGEST_PAUSE_MS = 5000;

export function follow(live) {
  const offline = document.getElementById("offline");
  let socket = null;
  let watched = null;
  let failures = 0;
  let timer;

  const refresh = () => htmx.trigger(live, "refresh");
  const wanted = () => document.getElementById("watch")?.dataset.watch;

  function later(action, delay) {
    clearTimeout(timer);
    timer = setTimeout(action, delay);
  }

  function showOffline(isOffline) {
    offline.hidden = !isOffline;
    document.documentElement.toggleAttribute("data-offline", isOffline);
  }

  function tell() {
    if (socket?.readyState !== WebSocket.OPEN || watched === wanted()) return;
    watched = wanted();
    socket.send(`{"watch":${watched}}`);
  }

  function hangUp() {
    clearTimeout(timer);
    if (socket) {
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
    }
    socket = watched = null;
  }

  function lost() {
    hangUp();
    showOffline(true);
    later(connect, Math.min(LONGEST_PAUSE_MS, 250 * 2 ** failures++));
  }

  function connect() {
    hangUp();
    if (document.hidden) return; // A hidden page costs the Manager nothing, and catches up when shown.
    socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/events/`);
    socket.onopen = tell;
    socket.onclose = lost;
    socket.onmessage = ({ data }) => {
      failures = 0;
      showOffline(false);
      later(lost, SILENCE_MS);
      if (JSON.parse(data).type !== "alive") refresh();
    };
    later(lost, SILENCE_MS);
  }

  document.addEventListener("visibilitychange", connect);
  document.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (detail.target !== live) return;
    document.title = document.getElementById("watch")?.dataset.title ?? document.title;
    tell();
    // This answer may be older than a live update that overtook it.
    if (detail.requestConfig.elt !== live) refresh();
  });
  live.addEventListener("htmx:sendError", ({ target }) => target === live && socket && lost());

  // Rows that kept their places under the pointer take their new ones once it has left.
  for (const name of ["pointerleave", "focusout"]) {
    live.addEventListener(name, ({ target }) => {
      const held = name === "focusout" ? target.closest("[data-js-held]") : target;
      if (!held?.hasAttribute("data-js-held")) return;
      held.removeAttribute("data-js-held");
      refresh();
    }, true);
  }
  connect();
}
