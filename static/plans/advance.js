// The advancement dialogs, and the check's two loops: reading verdicts a page at a time, and sending a plan at a time.
let running = null; // Aborting it cancels the loop. A send that is under way still finishes, and is recorded.

let leave = null; // What the user was about to do when they were told of their unsaved changes.

const isUnsaved = () => document.querySelector("#rules[data-unsaved]") !== null;

function unlessUnsaved(action) {
  if (!isUnsaved()) return action();
  leave = action;
  document.getElementById("leaving").hidden = false;
}

function body() {
  if (!document.getElementById("advance-body")) {
    const dialog = document.getElementById("advance-dialog").content.firstElementChild.cloneNode(true);
    dialog.addEventListener("close", () => {
      running?.abort();
      dialog.remove();
    });
    const close = (event) => {
      event.preventDefault();
      unlessUnsaved(() => dialog.close());
    };
    dialog.addEventListener("cancel", (event) => event.target === dialog && close(event));
    dialog.querySelector("form[method=dialog]").addEventListener("submit", close);
    document.body.append(dialog);
    dialog.showModal();
  }
  return document.getElementById("advance-body");
}

class Check {
  cursor = "0"; // Empty once every page has been read.
  eligible = [];

  constructor(root) {
    this.root = root;
    root.addEventListener("change", () => this.offer());
    root.addEventListener("click", ({ target }) => {
      const action = target.closest("[data-do]")?.dataset.do;
      if (action === "cancel") running?.abort();
      if (action === "selected") this.run((signal) => this.send(this.chosen(), signal));
      if (action === "all") this.run((signal) => this.read(signal).then(() => this.send(this.eligible, signal)));
    });
    this.run((signal) => this.read(signal));
  }

  part = (selector) => this.root.querySelector(selector);
  chosen = () => this.eligible.filter((row) => row.querySelector(":checked"));

  async run(work) {
    running?.abort();
    const mine = (running = new AbortController());
    this.part("[data-actions]").hidden = true;
    try {
      await work(mine.signal);
    } catch {
      if (!mine.signal.aborted) document.dispatchEvent(new CustomEvent("report", { detail: this.root.dataset.unreachable }));
    }
    for (const button of this.root.querySelectorAll("[data-do=cancel]")) button.hidden = true;
    this.part("[data-actions]").hidden = false;
    this.offer();
  }

  offer() {
    const isNothing = !this.eligible.length && !this.cursor;
    this.part("[data-do=all]").hidden = isNothing;
    this.part("[data-do=selected]").hidden = !this.eligible.length;
    this.part("[data-do=selected]").disabled = !this.chosen().length;
    this.part("[data-nothing]").hidden = !isNothing || this.part("[data-result]") !== null;
  }

  show(phase, done, total) {
    const line = this.part(`[data-phase=${phase}]`);
    const bar = line.querySelector("progress");
    const most = Math.max(done, total ?? Number(bar.getAttribute("max")));
    Object.assign(bar, { max: most || 1, value: most ? done : 1 });
    line.querySelector(".figure").textContent = `${done}/${most}`;
    line.hidden = false;
    line.querySelector("[data-do=cancel]").hidden = done === total;
  }

  async read(signal) {
    while (this.cursor) {
      const response = await fetch(`${this.root.dataset.rows}&cursor=${this.cursor}`, { signal });
      if (!response.ok) throw new Error(response.statusText);
      const rows = Object.assign(document.createElement("template"), { innerHTML: await response.text() }).content;
      this.cursor = response.headers.get("X-Next-Cursor");
      this.eligible.push(...rows.querySelectorAll("[data-preview]"));
      this.part("[data-eligible]").append(...rows.querySelectorAll("[data-preview]"));
      this.part("[data-skipped]").append(...rows.children);
      const done = this.root.querySelectorAll("[data-plan]").length;
      this.show("checking", done, this.cursor ? undefined : done);
      document.dispatchEvent(new Event("drawn"));
    }
  }

  // At most once for each session.
  async send(rows, signal) {
    const firsts = [...Map.groupBy(rows, (row) => row.dataset.session).values()].map(([first]) => first);
    for (const [done, row] of firsts.entries()) {
      this.show("sending", done, firsts.length);
      signal.throwIfAborted();
      const its = this.eligible.filter((each) => each.dataset.session === row.dataset.session);
      this.eligible = this.eligible.filter((each) => !its.includes(each));
      for (const each of its) each.querySelector("input").disabled = true;
      const form = new URLSearchParams({ planId: row.dataset.plan, preview: row.dataset.preview });
      const response = await fetch(this.root.dataset.send, { method: "POST", body: form });
      if (!response.ok) throw new Error(response.statusText);
      row.querySelector(".why").innerHTML = await response.text();
      this.show("sending", done + 1, firsts.length);
    }
  }
}

function start() {
  const root = document.querySelector("#check:not([data-js-started])");
  root?.setAttribute("data-js-started", "");
  if (root) new Check(root);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-advance]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  unlessUnsaved(() => {
    running?.abort();
    htmx.ajax("GET", link.getAttribute("href"), { source: body(), target: body(), swap: "innerHTML" });
  });
});
document.addEventListener("click", ({ target }) => {
  if (!target.closest("#rules [data-discard]")) return;
  target.form.removeAttribute("data-unsaved");
  leave();
});
// Chromium lets a second Escape close a dialog whose "cancel" was prevented, so the key itself is taken.
document.addEventListener("keydown", (event) => {
  const dialog = document.querySelector("dialog:has(#rules)");
  if (event.key !== "Escape" || event.isComposing || !dialog || !isUnsaved()) return;
  event.preventDefault();
  unlessUnsaved(() => dialog.close());
});
document.addEventListener("input", ({ target }) => target.closest("#rules")?.setAttribute("data-unsaved", ""));
addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
document.addEventListener("htmx:afterSwap", ({ detail: { target } }) => {
  if (target.id !== "advance-body") return;
  start();
  (target.querySelector("[aria-invalid]") ?? target.querySelector("#preview"))?.scrollIntoView({ block: "center" });
});
start();
