// A picture, a video or a download cannot carry a frame's key, so in such a frame they are fetched by script.
import { hasKey } from "./frame-key.js";

const KEPT_MS = 60_000;

async function fetched(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return { url: URL.createObjectURL(await response.blob()), disposition: response.headers.get("Content-Disposition") ?? "" };
}

function showMedia() {
  for (const media of document.querySelectorAll("[data-src]:not([data-js-asked])")) {
    media.dataset.jsAsked = "";
    fetched(media.dataset.src).then(({ url }) => (media.src = url), () => delete media.dataset.jsAsked);
  }
}

function nameIn(disposition) {
  const encoded = disposition.match(/filename\*=utf-8''(.+)/i)?.[1];
  return encoded ? decodeURIComponent(encoded) : (disposition.match(/filename="(.*)"/)?.[1] ?? "");
}

async function open(link) {
  const { url, disposition } = await fetched(link.href);
  // The site marks as inline only what cannot run as a page.
  const isShown = !link.hasAttribute("download") && disposition.startsWith("inline");
  Object.assign(document.createElement("a"), { href: url }, isShown ? { target: "_blank" } : { download: nameIn(disposition) }).click();
  setTimeout(() => URL.revokeObjectURL(url), KEPT_MS);
}

if (hasKey) {
  document.addEventListener("htmx:afterSwap", showMedia);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[download], a[data-file]");
    if (!link) return;
    event.preventDefault();
    open(link).catch((error) => document.dispatchEvent(new CustomEvent("report", { detail: error.message })));
  });
  showMedia();
}
