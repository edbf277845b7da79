// The files of a form, chosen, pasted or dropped: they add up, are listed, and can be taken out again.
const MIB = 1024 * 1024;
const held = new WeakMap();

const inputOf = (form) => form.querySelector("[type=file]");
export const filesOf = (form) => held.get(form) ?? [];

function fits(files) {
  const sizes = files.map((file) => file.size);
  return files.length <= 8 && Math.max(...sizes) <= 10 * MIB && sizes.reduce((a, b) => a + b) <= 25 * MIB;
}

function element(name, className, text) {
  return Object.assign(document.createElement(name), { className, textContent: text });
}

export function show(form, files) {
  const input = inputOf(form);
  const transfer = new DataTransfer();
  const items = files.map((file) => {
    transfer.items.add(file);
    const remove = Object.assign(element("button", "quiet", "✕"), { type: "button" });
    remove.ariaLabel = `${input.dataset.remove} ${file.name}`;
    remove.addEventListener("click", () => {
      show(form, files.filter((each) => each !== file));
      form.dispatchEvent(new Event("input", { bubbles: true }));
    });
    const item = element("li", "", "");
    item.append(element("span", "cut", file.name), remove);
    return item;
  });
  held.set(form, files);
  input.files = transfer.files;
  form.querySelector(".picked").replaceChildren(...items);
}

// Why the form cannot take `file` beside the `others`. Empty if it can.
function objectionTo(file, others, input) {
  if (input.dataset.onlyPictures && !file.type.startsWith("image/")) return input.dataset.onlyPictures;
  return fits([...others, file]) ? "" : input.dataset.tooMuch;
}

export function add(form, incoming) {
  const files = [...filesOf(form)];
  const refused = [];
  for (const file of incoming) {
    const objection = objectionTo(file, files, inputOf(form));
    if (objection) refused.push({ name: file.name, objection });
    else files.push(file);
  }
  show(form, files);
  for (const [objection, group] of Map.groupBy(refused, (each) => each.objection)) {
    const text = `${group.map((each) => each.name).join(", ")}: ${objection}`;
    const item = element("li", "late", "");
    item.append(Object.assign(element("span", "", text), { role: "alert" }));
    form.querySelector(".picked").append(item);
  }
}

export const pick = (form) => add(form, inputOf(form).files);
