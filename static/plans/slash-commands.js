// The session's commands, offered while a reply box holds only a slash and the start of a name.
const offers = new WeakMap(); // by box: the promise of its session's commands

const plain = (text) => text.normalize("NFKC").toLowerCase();
const isBox = (element) => element.matches?.("textarea[data-commands]");
const listOf = (box) => document.getElementById(box.getAttribute("aria-controls"));
const chosenIn = (list) => list.querySelector("[aria-selected=true]");

// Undefined once the box holds anything else.
const startOfName = (box) => plain(box.value).match(/^\s*\/(\S*)$/)?.[1];

async function fetchCommands(box) {
  try {
    const response = await fetch(box.dataset.commands);
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

// A whole name comes first, then the names that begin so, and then those that hold it.
function matching(commands, typed) {
  const rankOf = ({ name }) => (plain(name) === typed ? -1 : Math.sign(plain(name).indexOf(typed)));
  return commands.filter(({ name }) => plain(name).includes(typed)).sort((one, other) => rankOf(one) - rankOf(other));
}

function optionFor({ name, description }, id) {
  const option = Object.assign(document.createElement("li"), { id, role: "option" });
  option.dataset.name = name;
  option.append(
    Object.assign(document.createElement("b"), { textContent: `/${name}` }),
    Object.assign(document.createElement("span"), { className: "muted cut", textContent: description ?? "" }),
  );
  return option;
}

function choose(box, option) {
  for (const each of listOf(box).children) each.ariaSelected = String(each === option);
  if (option) box.setAttribute("aria-activedescendant", option.id);
  else box.removeAttribute("aria-activedescendant");
}

function draw(box, commands, status = "") {
  const list = listOf(box);
  list.replaceChildren(...commands.map((each, index) => optionFor(each, `${list.id}-${index}`)));
  list.hidden = !commands.length;
  list.nextElementSibling.textContent = status;
  choose(box, list.firstElementChild);
  list.scrollTop = 0;
}

function close(box) {
  offers.delete(box); // The session may have others by the next time.
  draw(box, []);
}

async function offer(box) {
  if (startOfName(box) === undefined) return close(box);
  if (!offers.has(box)) offers.set(box, fetchCommands(box));
  const commands = await offers.get(box);
  const typed = startOfName(box);
  if (typed === undefined || !offers.has(box) || !box.isConnected) return;
  const texts = listOf(box).nextElementSibling.dataset;
  if (!commands) return draw(box, [], texts.failed);
  const found = matching(commands, typed);
  const isPath = /[/.]/.test(typed);
  draw(box, found, found.length || isPath ? "" : texts.none);
}

function take(box, option) {
  box.value = `/${option.dataset.name} `;
  box.focus();
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

function move(box, option) {
  choose(box, option);
  option.scrollIntoView({ block: "nearest" });
}

// Returns whether the key was the list's.
function act(box, list, key) {
  const chosen = chosenIn(list);
  if (key === "ArrowDown") move(box, chosen.nextElementSibling ?? list.firstElementChild);
  else if (key === "ArrowUp") move(box, chosen.previousElementSibling ?? list.lastElementChild);
  else if (key === "Enter" || key === "Tab") take(box, chosen);
  else if (key === "Escape") close(box);
  else return false;
  return true;
}

document.addEventListener("input", ({ target }) => isBox(target) && offer(target));

// The window hears a key before the page's own shortcuts do.
addEventListener("keydown", (event) => {
  const box = event.target;
  const isComposing = event.isComposing || event.keyCode === 229;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey || event.shiftKey;
  if (!isBox(box) || isComposing || hasModifier || listOf(box).hidden || !act(box, listOf(box), event.key)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

document.addEventListener("click", ({ target }) => {
  const option = target.closest(".commands [role=option]");
  if (option) take(option.closest("form").elements.text, option);
});

document.addEventListener("posted", ({ target }) => {
  const box = target.querySelector("textarea[data-commands]");
  if (box) close(box);
});

// A live update takes the attribute off the box.
document.addEventListener("htmx:afterSwap", () => {
  const box = document.activeElement;
  if (box && isBox(box)) choose(box, chosenIn(listOf(box)));
});
