// In DSH's frame, the host signs the page in. A browser may give a frame no cookies, so the page keeps a key
// in memory, and sends it with each request. rabisite/access/tickets.py says how the key gets here.
const meta = document.querySelector('meta[name="frame-key"]');
let key = meta?.content;
meta?.remove();

export const hasKey = Boolean(key);
export const socketProtocols = () => (key ? ["rabisite", key] : []);

// Only pages that the Content-Security-Policy allows can be the parent. One without a bridge never answers.
export function signInThroughHost() {
  return new Promise((resolve) => {
    addEventListener("message", function hear({ source, data }) {
      if (source !== parent || data?.type !== "rabisite:signed-in") return;
      removeEventListener("message", hear);
      if (key) key = data.key;
      resolve(data.ticket);
    });
    parent.postMessage({ type: "rabisite:sign-in" }, "*");
  });
}

const address = new URL(location.href);
if (address.searchParams.has("ticket")) {
  address.searchParams.delete("ticket");
  history.replaceState(history.state, "", address);
}

if (hasKey) {
  document.addEventListener("htmx:configRequest", ({ detail }) => (detail.headers.Authorization = `Bearer ${key}`));
  // Some scripts also run on the host's own page, so they cannot import this one.
  const plainFetch = fetch;
  window.fetch = (target, options) => {
    if (new URL(target, location.href).origin !== location.origin || options?.credentials === "omit") return plainFetch(target, options);
    return plainFetch(target, { ...options, headers: { ...options?.headers, Authorization: `Bearer ${key}` } });
  };
}
