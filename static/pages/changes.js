// Notes on the lines of a diff. Each is a field of one form, so they are kept as its draft and sent as one message.
import { restoreDrafts } from "../plans/composers.js";
import { storedFieldNames } from "../plans/drafts.js";

const PREFIX = "line:";
const QUOTE_LIMIT = 200;

const form = document.getElementById("notes");
const template = document.getElementById("note");
const fields = () => [...form.querySelectorAll(".line-note textarea")];

// A field's name says all that the agent needs to find the line, even after the file has changed again.
function nameOf(row) {
  const path = row.closest("[data-path]").dataset.path;
  const quote = [...row.querySelector(".exact").textContent].slice(0, QUOTE_LIMIT).join("");
  return PREFIX + JSON.stringify([path, Number(row.firstElementChild.textContent), row.matches(".removed"), quote]);
}

function createNote(name) {
  const [path, number] = JSON.parse(name.slice(PREFIX.length));
  const note = template.content.firstElementChild.cloneNode(true);
  note.querySelector("span").textContent = `${path}:${number}`;
  note.querySelector("textarea").name = name;
  return note;
}

// A note whose line is folded away, or gone, waits beside the Send button.
function placeLooseNotes() {
  const loose = new Map([...form.querySelectorAll("#loose-notes textarea")].map((field) => [field.name, field.parentElement]));
  if (!loose.size) return;
  for (const row of form.querySelectorAll(".code-line")) {
    if (loose.has(nameOf(row))) row.after(loose.get(nameOf(row)));
  }
}

function count() {
  const written = fields().filter((field) => field.value.trim()).length;
  document.getElementById("note-count").textContent = written ? `(${written})` : "";
}

function dropEmptyNotes() {
  for (const field of fields().filter((each) => !each.value.trim())) field.parentElement.remove();
  count();
}

function openNote({ target }) {
  if (!target.matches("button.line-number")) return;
  const name = nameOf(target.parentElement);
  dropEmptyNotes();
  const note = fields().find((field) => field.name === name)?.parentElement ?? createNote(name);
  target.parentElement.after(note);
  note.querySelector("textarea").focus();
}

if (template) {
  const names = storedFieldNames(form).filter((name) => name.startsWith(PREFIX));
  document.getElementById("loose-notes").append(...names.map(createNote));
  restoreDrafts();
  placeLooseNotes();
  count();
  form.addEventListener("click", openNote);
  form.addEventListener("input", count);
  form.addEventListener("htmx:afterSwap", placeLooseNotes);
  document.addEventListener("posted", ({ target, detail }) => {
    if (target !== form || detail.result !== "done") return;
    dropEmptyNotes();
    htmx.trigger("#live", "refresh");
    document.getElementById("live").scrollIntoView({ block: "center" });
  });
}

// A file that is chosen in the list opens, if it was folded.
document.getElementById("files")?.addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  if (link) document.querySelector(link.hash).open = true;
});
