// The panel's own behaviour: what its requests carry, and its two forms.
import { contentOf, forget, remember, restore } from "./drafts.js";
import { add, pick } from "./files.js";
import { showLostDrafts } from "./lost-drafts.js";

const live = document.getElementById("live");
const composerOf = (element) => element.closest?.("form[data-draft]");
const onItsWay = new WeakMap();
const waitingForm = () => live.querySelector(".needs-you form:not([data-js-left])");
let unanswered = null; // What the form on screen asks, until the user has answered it.

function restoreDrafts() {
  for (const form of live.querySelectorAll("form[data-draft]:not([data-js-restored])")) {
    form.dataset.jsRestored = "";
    restore(form);
    // Approve may have appeared under a click that was meant for the request before. That click then shows the change.
    if (unanswered && form === waitingForm() && form.elements.verdict) form.elements.seen.value = unanswered;
  }
  unanswered = waitingForm()?.elements.seen.value;
  showLostDrafts();
}

// The server keeps drawing the plan that is on screen, rather than switching under someone who reads it.
live.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.target !== live) return;
  const { role, plan } = document.getElementById("watch").dataset;
  if (plan) Object.assign(detail.parameters, { shownRole: role, shownPlan: plan });
  if (live.querySelector("[data-js-dirty]:not([data-js-left])")) detail.parameters.held = 1;
  if (live.querySelector("#history[open]")) detail.parameters.history = 1;
  if (composerOf(detail.elt)) onItsWay.set(detail.elt, contentOf(detail.elt));
});

live.addEventListener("toggle", ({ target }) => {
  if (target.id === "history" && target.open) htmx.trigger(live, "refresh");
}, true);

live.addEventListener("posted", ({ target, detail }) => {
  const form = composerOf(target);
  if (detail.form === "answer") unanswered = null;
  if (form && detail.result === "done") {
    forget(form, onItsWay.get(form));
    delete form.dataset.jsOpen;
  }
  live.addEventListener("htmx:afterSettle", () => {
    document.getElementById(`notice-${detail.form}`)?.firstElementChild?.scrollIntoView({ block: "nearest" });
    if (form?.isConnected) remember(form);
  }, { once: true });
});

live.addEventListener("input", ({ target }) => {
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

live.addEventListener("paste", (event) => {
  const form = composerOf(event.target);
  const { files, types } = event.clipboardData;
  if (!form || !files.length) return;
  if (!types.includes("text/plain")) event.preventDefault();
  add(form, files);
  remember(form);
});

live.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    composerOf(event.target)?.querySelector("[data-send]")?.click(); // A decision has no such shortcut.
  }
  // Enter on an option would press the form's first button, which may be Approve.
  if (event.key === "Enter" && composerOf(event.target) && event.target.matches("[type=radio], [type=checkbox]")) event.preventDefault();
});

live.addEventListener("click", ({ target }) => {
  if (target.matches("[data-answer-again]")) {
    const form = target.closest("#ask").querySelector("form:not([data-js-left])");
    form.dataset.jsOpen = "";
    form.querySelector("textarea").focus();
  } else if (target.matches("[data-clear]")) {
    for (const option of target.closest("fieldset").querySelectorAll("input")) option.checked = false;
    remember(target.form);
  } else if (target.matches("[data-discard]")) {
    forget(target.form);
    target.form.remove();
  }
});

document.addEventListener("htmx:afterSwap", restoreDrafts);
restoreDrafts();
