// The home page's keys, and the session that opens beside the list on a wide screen.
const live = document.getElementById("live");
const beside = document.getElementById("beside");
const keys = document.getElementById("keys");
const wide = matchMedia("(min-width: 1100px)");
let opened = null; // the address of the row that is open

const rows = () => [...live.querySelectorAll("a[data-row]")].filter((row) => row.checkVisibility());
const rowAround = (element) => element.closest("a[data-row]") ?? element.closest("li.session, li.need")?.querySelector("a[data-row]");

function markOpened() {
  for (const row of rows()) {
    if (row.getAttribute("href") === opened) row.setAttribute("aria-current", "true");
    else row.removeAttribute("aria-current");
  }
}

// A new frame each time, because changing a frame's address would add to the page's history.
function open(address) {
  opened = address;
  beside.hidden = !address;
  beside.querySelector(":scope > iframe")?.remove();
  if (address) {
    const frame = beside.querySelector("template").content.firstElementChild.cloneNode();
    frame.src = `${address}&embed=1&beside=1`;
    beside.querySelector("a").href = address;
    beside.append(frame);
  }
  markOpened();
}

function close() {
  live.querySelector("a[data-row][aria-current]")?.focus();
  open(null);
}

function step(from, distance) {
  const all = rows();
  const place = all.indexOf(rowAround(from));
  const next = all[place < 0 ? 0 : place + distance];
  next?.focus();
  next?.closest("li").scrollIntoView({ block: "nearest" });
}

function act({ key, target }) {
  if (target.matches("textarea, select, input:not([type=radio], [type=checkbox])")) {
    const row = key === "Escape" && rowAround(target);
    if (row) row.focus();
    return Boolean(row);
  }
  if (key === "j" || key === "k") step(target, key === "j" ? 1 : -1);
  else if (key === "r") target.closest("li.session")?.querySelector(".reply textarea")?.focus();
  else if (key === "?") keys.showModal();
  else if (key === "Escape" && opened) close();
  else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (!act(event)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

live.addEventListener("click", (event) => {
  if (event.target.closest("[data-show-keys]")) keys.showModal();
  const row = event.target.closest(".sessions a[data-row]");
  if (!row || !wide.matches || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  open(row.getAttribute("href"));
});
live.addEventListener("htmx:afterSwap", markOpened);
beside.querySelector("button").addEventListener("click", close);
keys.addEventListener("click", ({ target }) => target === keys && keys.close());
wide.addEventListener("change", () => wide.matches || open(null));
