// What was typed, chosen and attached in a form, kept across reloads until it has been sent.
import { add, filesOf, show } from "./files.js";

const PREFIX = "rabisite:draft:";
export const EDIT_PREFIX = "rabisite:edit:";
const keyOf = (form) => PREFIX + form.dataset.draft;
const storedFiles = new WeakMap();
const drawnFor = new WeakMap();
const sentWith = new WeakMap(); // by select: its value at the last sending, which is no draft any more
const notOnOffer = new WeakMap(); // by select: the draft's value, while the select lacks it

const TEXTS = "textarea, input:not([type=hidden], [type=file], [type=password], [type=radio], [type=checkbox], [type=submit])";
const isText = (field) => field.matches(TEXTS);
const isSelect = (field) => field.matches("select");
const valueOf = (field) => field.value || notOnOffer.get(field);

export function isEdited(field) {
  if (isText(field)) return field.value !== field.defaultValue;
  if (!isSelect(field)) return field.checked !== field.defaultChecked;
  const first = [...field.options].find((option) => option.defaultSelected) ?? field.options[0];
  return field.value !== (sentWith.get(field) ?? first?.value ?? "");
}

export function aboutPage(form) {
  if (form?.dataset.ofSession) return { session: form.dataset.ofSession };
  const { session, role, plan, name } = document.getElementById("watch")?.dataset ?? {};
  return { session, role, plan, name };
}

// An iframe may be denied all storage. Its history entry still survives a reload of the frame.
export function write(key, draft) {
  try {
    if (draft) localStorage.setItem(key, JSON.stringify(draft));
    else localStorage.removeItem(key);
  } catch {
    history.replaceState({ ...history.state, [key]: draft }, "");
  }
}

export function read(key) {
  try {
    return JSON.parse(localStorage.getItem(key)) ?? history.state?.[key];
  } catch {
    return history.state?.[key];
  }
}

function storedKeys() {
  const ofHistory = Object.keys(history.state ?? {});
  try {
    return [...new Set([...Object.keys(localStorage), ...ofHistory])];
  } catch {
    return ofHistory;
  }
}

const settled = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

// Gives undefined where IndexedDB is denied; the files then last as long as the page.
async function inFileStore(use) {
  try {
    const opening = indexedDB.open("rabisite-drafts");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    const database = await settled(opening);
    const result = await settled(use(database.transaction("files", "readwrite").objectStore("files")));
    database.close();
    return result;
  } catch {
    return undefined;
  }
}

// In words, for a page on which the form is gone: an option's id says nothing there.
function wordsOf(field) {
  if (isSelect(field)) return field.selectedOptions[0]?.textContent ?? "";
  const words = isText(field) ? field.value : field.closest("label").querySelector(".exact").textContent;
  const question = field.closest("fieldset")?.querySelector("legend .exact").textContent;
  return question ? `${question}\n${words}` : words;
}

export function remember(form) {
  const stored = [...form.querySelectorAll(`${TEXTS}, select, input:checked`)].filter(valueOf);
  // A select always has a value. By itself it makes a draft only if the user chose that.
  const filled = stored.filter((field) => !isSelect(field) || isEdited(field));
  const files = filesOf(form);
  const isDirty = filled.length + files.length > 0;
  const key = keyOf(form);
  form.toggleAttribute("data-js-dirty", isDirty);
  const fields = stored.map((field) => [field.name, valueOf(field)]);
  // With its nonce, a draft whose sending was cut off by the reload cannot be sent a second time.
  const nonce = form.elements.nonce?.value;
  // A form that was left behind belongs to the plan that it was drawn for, not to the one on screen now.
  const about = drawnFor.get(form) ?? aboutPage(form);
  write(key, isDirty ? { fields, files: files.length, nonce, about, words: filled.map(wordsOf) } : null);
  if (files.length || storedFiles.get(form)?.length) {
    if (storedFiles.get(form) !== files) inFileStore((store) => (files.length ? store.put(files, key) : store.delete(key)));
    storedFiles.set(form, files);
  }
}

const isSameFile = (one, other) => one.name === other.name && one.size === other.size;

// An option that is gone leaves the select empty, so that the draft does not go to another unasked.
function choose(select, value) {
  select.value = value;
  if (select.value !== value) notOnOffer.set(select, value);
}

async function putBack(form, draft, fields, edited) {
  for (const field of fields) {
    const values = draft.fields.filter(([name]) => name === field.name).map(([, value]) => value);
    const isNewer = edited.some(({ name }) => name === field.name);
    if (field.type === "textarea") field.value = [...new Set([values[0], isNewer && field.value])].filter(Boolean).join("\n");
    else if (isNewer) continue;
    else if (isText(field)) field.value = values[0] ?? "";
    else if (!isSelect(field)) field.checked = values.includes(field.value);
    else if (values.length) choose(field, values[0]);
  }
  for (const field of fields.filter((each) => isText(each) && each.value)) field.closest("details")?.setAttribute("open", "");
  if (draft.nonce && form.elements.nonce) form.elements.nonce.value = draft.nonce;
  form.toggleAttribute("data-js-dirty", true);
  const files = draft.files && (await inFileStore((store) => store.get(keyOf(form))));
  if (files) {
    storedFiles.set(form, files);
    show(form, files);
  }
}

// A form takes input before this script has loaded. That input joins the stored draft.
export async function restore(form) {
  drawnFor.set(form, aboutPage(form));
  const fields = [...form.querySelectorAll(`${TEXTS}, select, [type=radio], [type=checkbox]`)];
  const edited = fields.filter(isEdited);
  const picked = [...(form.querySelector("[type=file]")?.files ?? [])];
  const draft = read(keyOf(form));
  if (Array.isArray(draft?.fields)) await putBack(form, draft, fields, edited);
  if (picked.length) add(form, picked.filter((file) => !filesOf(form).some((each) => isSameFile(each, file))));
  if (edited.length || picked.length) remember(form);
}

// For a form whose fields are made by a script, which must make them before `restore`.
export const storedFieldNames = (form) => (read(keyOf(form))?.fields ?? []).map(([name]) => name);

export const contentOf = (form) => ({
  texts: new Map([...form.querySelectorAll(TEXTS)].map((field) => [field, field.value])),
  selects: new Map([...form.querySelectorAll("select")].map((field) => [field, field.value])),
  choices: [...form.querySelectorAll("input:checked")],
  files: filesOf(form),
});

// Takes out what was sent. Whatever was typed, chosen or attached while that was on its way stays.
export function forget(form, sent = contentOf(form)) {
  for (const [field, text] of sent.texts) {
    if (text && field.value.includes(text)) field.value = field.value.replace(text, "").trimStart();
  }
  for (const field of sent.choices) field.checked = false;
  for (const [select, value] of sent.selects) sentWith.set(select, value);
  if (form.querySelector("[type=file]")) show(form, filesOf(form).filter((file) => !sent.files.includes(file)));
  remember(form);
}

// The drafts of this session or plan that no form on the page holds.
export function withoutForm(here = aboutPage()) {
  const forms = [...document.querySelectorAll("form[data-draft]")];
  const drawn = new Set(forms.map(keyOf));
  const planTags = forms.map((form) => form.dataset.draft.split(":")[0]);
  const isOurs = (key, { about }) =>
    (here.session && about?.session === here.session) || planTags.some((tag) => key.startsWith(`${PREFIX}${tag}:`));
  const editor = document.getElementById("editor");
  if (editor) drawn.add(EDIT_PREFIX + editor.dataset.draftOf);
  return storedKeys()
    .filter((key) => (key.startsWith(PREFIX) || key.startsWith(EDIT_PREFIX)) && !drawn.has(key) && !/:(reply|notes|merge|push)$/.test(key)) // These wait under a conversation, or beside a diff.
    .map((key) => [key, read(key)])
    .filter(([key, draft]) => Array.isArray(draft?.fields) && isOurs(key, draft));
}

export const filesAt = async (key) => (await inFileStore((store) => store.get(key))) ?? [];

export function discard(key) {
  write(key, null);
  inFileStore((store) => store.delete(key));
}
