// Every field of a task's form, kept until the task is saved. Trust in a folder is asked for afresh each time.
import { isEdited, read, write } from "./drafts.js";
import { partsOf, putPartsBack } from "./task-parts.js";

const TEXTS = ["text", "folder", "at", "repeat", "nonce"]; // With its nonce, a start that the reload cut off cannot happen twice.
const SELECTS = ["agent", "persona"];

const keyOf = (form) => `rabisite:new-task${form.dataset.kept}`;
const awaitedIn = (form) => [...form.querySelectorAll("[name=after]")];
const lacking = (form, name) => form.dataset.lacking.replace("{}", () => name);

function chosenIn(select) {
  const [option] = select.selectedOptions;
  return option && { value: option.value, name: option.dataset.name ?? option.textContent };
}

function draftOf(form) {
  const { elements } = form;
  const draft = { worktree: elements.worktree.checked, parts: partsOf(form) };
  for (const name of TEXTS) draft[name] = elements[name]?.value;
  for (const name of SELECTS) draft[name] = elements[name] && chosenIn(elements[name]);
  draft.after = awaitedIn(form).filter((box) => box.checked).map(({ dataset }) => ({ plan: dataset.plan, name: dataset.name }));
  return draft;
}

// The browser sends no form that names something which is gone. The user has to choose again.
function blockWhatIsGone(form) {
  for (const select of form.querySelectorAll("select")) {
    const [option] = select.selectedOptions;
    select.setCustomValidity(option && "gone" in option.dataset ? option.textContent : "");
  }
  for (const box of form.querySelectorAll("input[data-gone]")) box.setCustomValidity(box.checked ? box.labels[0].textContent : "");
}

export function remember(form) {
  // A refused form is drawn with what was posted, so nothing in it looks edited.
  const isDirty = "bound" in form.dataset || [...form.querySelectorAll("textarea, select, input")].some(isEdited);
  write(keyOf(form), isDirty ? draftOf(form) : null);
  blockWhatIsGone(form);
}

export const forget = (form) => write(keyOf(form), null);

function choose(form, select, { value, name }) {
  if (![...select.options].some((option) => option.value === value)) {
    const option = new Option(lacking(form, name), value);
    Object.assign(option.dataset, { gone: "", name });
    select.append(option);
    select.closest(".field").hidden = false;
  }
  select.value = value;
}

function addGonePlan(form, { plan, name }) {
  const label = form.querySelector("template").content.firstElementChild.cloneNode(true);
  Object.assign(label.querySelector("input").dataset, { plan, name });
  label.querySelector("span").textContent = lacking(form, name);
  form.querySelector(".awaited").prepend(label);
}

function tick(form, plans) {
  const offered = awaitedIn(form).map((box) => box.dataset.plan);
  for (const each of plans.filter(({ plan }) => !offered.includes(plan))) addGonePlan(form, each);
  for (const box of awaitedIn(form)) box.checked = plans.some(({ plan }) => plan === box.dataset.plan);
  if (plans.length) Object.assign(form.querySelector(".awaited").closest("details"), { open: true, hidden: false });
}

function putBack(form, draft) {
  const { elements } = form;
  // The form takes input before this script has loaded, and that is newer than the draft.
  const isFree = (name) => elements[name] && draft[name] !== undefined && !isEdited(elements[name]);
  // A link that names a folder counts for more than a draft without words.
  const isFolderGiven = !draft.text && new URLSearchParams(location.search).has("folder");
  for (const name of TEXTS.filter(isFree)) {
    if (name !== "folder" || !isFolderGiven) elements[name].value = draft[name];
  }
  for (const name of SELECTS.filter(isFree)) choose(form, elements[name], draft[name]);
  if (isFree("worktree")) elements.worktree.checked = draft.worktree;
  if (draft.after && !awaitedIn(form).some(isEdited)) tick(form, draft.after);
  if (!draft.parts || "bound" in form.dataset) return;
  // In a draft without words a mode would be a default, which one that asks nothing must never be.
  if (draft.text === "") draft.parts.choices = draft.parts.choices.filter(([name]) => name !== "mode");
  putPartsBack(form, draft.parts);
}

export function restore(form) {
  const draft = read(keyOf(form));
  if (draft) putBack(form, draft);
  blockWhatIsGone(form);
}
