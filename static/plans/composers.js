// Every form that keeps a draft: a plan's answer and comment, an agent's request, and a reply.
import "./slash-commands.js";
import { contentOf, forget, remember, restore } from "./drafts.js";
import { add, pick } from "./files.js";

const composerOf = (element) => element.closest?.("form[data-draft]");
const onItsWay = new WeakMap();

// Returns the forms that are new on the page.
export function restoreDrafts() {
  const forms = [...document.querySelectorAll("form[data-draft]:not([data-js-restored])")];
  for (const form of forms) {
    form.dataset.jsRestored = "";
    restore(form);
  }
  return forms;
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (composerOf(detail.elt)) onItsWay.set(detail.elt, contentOf(detail.elt));
});

document.addEventListener("posted", ({ target, detail }) => {
  const form = composerOf(target);
  if (!form || detail.result !== "done") return;
  // The same words may be sent again, as another message.
  for (const nonce of form.querySelectorAll("[data-renew]")) nonce.value = crypto.getRandomValues(new BigUint64Array(2)).join("");
  forget(form, onItsWay.get(form));
  delete form.dataset.jsOpen;
  // A live update overtook the answer, and kept the form for its text.
  if ("jsLeft" in form.dataset && !("jsDirty" in form.dataset)) form.remove();
});

document.addEventListener("input", ({ target }) => {
  const form = composerOf(target);
  if (!form) return;
  if (target.type === "file") pick(form);
  if (target.type === "checkbox" && target.checked) {
    for (const other of form.querySelectorAll("[type=checkbox]")) {
      const excluded = "exclusive" in target.dataset || "exclusive" in other.dataset;
      if (other !== target && other.name === target.name && excluded) other.checked = false;
    }
  }
  remember(form);
});

document.addEventListener("paste", (event) => {
  const form = composerOf(event.target);
  const { files, types } = event.clipboardData;
  if (!form?.querySelector("[type=file]") || !files.length) return;
  if (!types.includes("text/plain")) event.preventDefault();
  add(form, files);
  remember(form);
});

function dropTargetOf({ target, dataTransfer }) {
  const form = composerOf(target);
  return form?.querySelector("[type=file]") && dataTransfer.types.includes("Files") ? form : null;
}

document.addEventListener("dragover", (event) => {
  const form = dropTargetOf(event);
  if (!form) return;
  event.preventDefault();
  form.dataset.jsDropping = "";
});

document.addEventListener("dragleave", ({ target }) => composerOf(target)?.removeAttribute("data-js-dropping"));

document.addEventListener("drop", (event) => {
  const form = dropTargetOf(event);
  if (!form) return;
  event.preventDefault();
  delete form.dataset.jsDropping;
  // A folder comes as a file that cannot be read, and would fail the whole post.
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file" && !item.webkitGetAsEntry()?.isDirectory);
  add(form, items.map((item) => item.getAsFile()));
  remember(form);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    const form = composerOf(event.target);
    const urgent = event.shiftKey ? form?.querySelector("[data-send-now]") : null;
    (urgent ?? form?.querySelector("[data-send]"))?.click(); // A decision has no such shortcut.
  }
  // Enter on an option would press the form's first button, which may be Approve.
  if (event.key === "Enter" && composerOf(event.target) && event.target.matches("[type=radio], [type=checkbox]")) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (!composerOf(target)) return;
  if (target.matches("[data-clear]")) {
    for (const option of target.closest("fieldset").querySelectorAll("input")) option.checked = false;
    remember(target.form);
  } else if (target.matches("[data-discard]")) {
    forget(target.form);
    target.form.remove();
  }
});
