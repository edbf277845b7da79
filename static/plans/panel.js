// The panel's own behaviour: what its requests carry, and its two forms.
import { restoreDrafts } from "./composers.js";
import { remember } from "./drafts.js";
import { showLostDrafts } from "./lost-drafts.js";

const live = document.getElementById("live");
const waitingForm = () => live.querySelector(".needs-you form:not([data-js-left])");
let unanswered = null; // What the form on screen asks, until the user has answered it.

function takeInForms() {
  for (const form of restoreDrafts()) {
    // Approve may have appeared under a click that was meant for the request before. That click then shows the change.
    if (unanswered && form === waitingForm() && form.elements.verdict) form.elements.seen.value = unanswered;
  }
  unanswered = waitingForm()?.elements.seen.value;
  showLostDrafts();
}

// In a host's tab, a finished plan gives way when the current one begins to ask. What was typed keeps it there.
let wasAsking = Boolean(document.getElementById("asking-elsewhere"));
function followRequest() {
  const link = live.querySelector("#asking-elsewhere[data-follow] a");
  if (link && !wasAsking && parent !== window && !live.querySelector("[data-js-dirty]")) link.click();
  wasAsking = Boolean(link);
}

// The server keeps drawing the plan that is on screen, rather than switching under someone who reads it.
live.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.target !== live) return;
  const { role, plan } = document.getElementById("watch").dataset;
  if (plan) Object.assign(detail.parameters, { shownRole: role, shownPlan: plan });
  if (live.querySelector("[data-js-dirty]:not([data-js-left])")) detail.parameters.held = 1;
  if (live.querySelector("#history[open]")) detail.parameters.history = 1;
  // Of a long plan, the server draws only the steps that are open.
  const opened = [...live.querySelectorAll(".steps > li:has(> details[open])")].map((each) => each.dataset.key);
  if (live.querySelector(".steps [data-left], .steps[data-js-long]")) {
    live.querySelector(".steps").dataset.jsLong = "";
    detail.parameters.step = opened;
  }
});

live.addEventListener("toggle", ({ target }) => {
  if (target.open && (target.id === "history" || target.querySelector(":scope > [data-left]"))) htmx.trigger(live, "refresh");
}, true);

live.addEventListener("posted", ({ target, detail }) => {
  const form = target.closest("form[data-draft]");
  if (detail.form === "answer") unanswered = null;
  live.addEventListener("htmx:afterSettle", () => {
    document.getElementById(`notice-${detail.form}`)?.firstElementChild?.scrollIntoView({ block: "nearest" });
    if (form?.isConnected) remember(form);
  }, { once: true });
});

// The user has seen what their own edit changed. Anything else that changed the request is still shown to them first.
live.addEventListener("htmx:afterSwap", () => {
  const saved = live.querySelector("#editor [data-asked-before]");
  if (!saved) return;
  const { askedBefore, askedNow } = saved.dataset;
  saved.remove();
  if (unanswered === askedBefore) unanswered = askedNow;
  for (const field of live.querySelectorAll("#ask [name=seen]")) {
    if (askedNow && field.value === askedBefore) field.value = askedNow;
  }
});

live.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-answer-again]")) return;
  const form = target.closest("#ask").querySelector("form:not([data-js-left])");
  form.dataset.jsOpen = "";
  form.querySelector("textarea").focus();
});

document.addEventListener("htmx:afterSwap", takeInForms);
document.addEventListener("htmx:afterSwap", followRequest);
takeInForms();
