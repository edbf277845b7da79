// Drafts whose form is gone, because the plan or its request has moved on. They stay until they are discarded.
import { discard, filesAt, withoutForm } from "./drafts.js";

// An agent's own request has its form under the conversation, and any other draft in the panel.
const isOfARequest = (key) => key.includes(":request:");

function addressOf({ role, plan }) {
  const address = new URL(document.getElementById("live").getAttribute("hx-get"), location.href);
  address.searchParams.set("roleId", role);
  address.searchParams.set("planId", plan);
  return address;
}

function download(file) {
  const link = Object.assign(document.createElement("a"), { textContent: file.name, download: file.name });
  // As plain bytes, so that a file can never open as a page of the site.
  link.href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  const item = document.createElement("li");
  item.append(link);
  return item;
}

function draw(place, key, draft) {
  const box = place.querySelector("template").content.firstElementChild.cloneNode(true);
  box.dataset.key = key;
  const link = box.querySelector("a");
  if (draft.about?.plan) Object.assign(link, { textContent: draft.about.name, href: addressOf(draft.about) });
  else link.remove();
  box.querySelector("textarea").value = (draft.words ?? draft.fields.map(([, value]) => value)).join("\n\n");
  if (draft.files) filesAt(key).then((files) => box.querySelector("ul").append(...files.map(download)));
  box.querySelector("button").addEventListener("click", () => {
    discard(key);
    box.remove();
  });
  place.append(box);
}

export function showLostDrafts() {
  // A plan that is still being read has no forms yet.
  const lost = "unread" in document.getElementById("watch").dataset ? [] : withoutForm();
  showOnly(lost.filter(([key]) => !isOfARequest(key)));
}

export function showLostRequests(session) {
  showOnly(withoutForm({ session }).filter(([key, draft]) => isOfARequest(key) && draft.about?.session === session));
}

function showOnly(drafts) {
  const place = document.getElementById("lost-drafts");
  if (!place) return;
  const lost = new Map(drafts);
  for (const box of place.querySelectorAll(":scope > [data-key]")) {
    if (!lost.delete(box.dataset.key)) box.remove();
  }
  for (const [key, draft] of lost) draw(place, key, draft);
}
