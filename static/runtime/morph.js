// hx-swap="morph": make the target's children equal to the answer's while keeping the nodes that are
// there, and with them scroll position, focus, selection, open sections, playback and what was typed.
//
//   id, data-key   which old node a new one is
//   data-keep      leave this element alone, unless the new one is marked data-fresh
//   data-steady    a list: a live update does not move the row in it that has the pointer or the focus
//                  With the value "briefly", only a pointer that is on its way holds the rows.
//   data-same      in an answer: this element has not changed, and its content is left out
//   data-js-*      set by scripts, so never removed here
//   data-js-dirty  holds the user's input, so it stays, marked data-js-left, when the answer drops it
//
// Idiomorph can veto a change but not put it off: it would reorder a list under the pointer, so that a click meant
// for one request lands on another, and it removes a draft together with the section around it.

import { guardingThePointer } from "./pointer.js";

let anchor = null;

const keyOf = (node) => (node instanceof Element && (node.getAttribute("id") || node.getAttribute("data-key"))) || null;
const isOurs = (name) => name === "style" || name.startsWith("data-js-");

function morphAttributes(old, fresh) {
  const busy = old.classList.contains("htmx-request");
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !isOurs(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    // A section that the user has opened or closed stays that way.
    const chosen = name === "open" && old.hasAttribute("data-js-toggled");
    if (!chosen && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (busy) old.classList.add("htmx-request");
  old.removeAttribute("data-js-left");
}

function morph(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!fresh.hasAttribute("data-same")) {
    morphElement(old, fresh);
  }
}

function morphElement(old, fresh) {
  if (old.hasAttribute("data-keep") && fresh.hasAttribute("data-keep")) {
    if (fresh.hasAttribute("data-fresh")) old.replaceChildren(...fresh.childNodes);
  } else {
    morphAttributes(old, fresh);
    if (!old.matches("textarea")) morphChildren(old, fresh);
  }
}

function pairUp(olds, freshes) {
  const keyed = Map.groupBy(olds, (node) => `${node.nodeName} ${keyOf(node) ?? ""}`);
  return freshes.map((fresh) => [keyed.get(`${fresh.nodeName} ${keyOf(fresh) ?? ""}`)?.shift(), fresh]);
}

function drop(node) {
  const inputs = node instanceof Element ? [node, ...node.querySelectorAll("[data-js-dirty]")] : [];
  const held = inputs.filter((each) => each.hasAttribute("data-js-dirty"));
  for (const each of held) each.setAttribute("data-js-left", "");
  if (held[0] !== node) node.replaceWith(...held);
}

function couldMoveAnchor(parent, source) {
  if (!anchor || parent.closest("[data-steady] > *, [hidden]") || !(parent.children.length || source.children.length)) return false;
  return parent.contains(anchor) || anchor.compareDocumentPosition(parent) & Node.DOCUMENT_POSITION_PRECEDING;
}

// Texts and counts change, rows that went are dimmed, and new rows wait at the end of the anchor's list.
function morphInPlace(parent, pairs, kept) {
  const places = [...parent.children];
  const wanted = pairs.filter(([, fresh]) => fresh instanceof Element).map(([old]) => old);
  if (wanted.length !== places.length || wanted.some((old, index) => old !== places[index])) {
    parent.closest("[data-live]").setAttribute("data-js-held", "");
  }
  for (const each of places) each.toggleAttribute("data-js-gone", !kept.has(each));
  for (const [old, fresh] of pairs) {
    if (old) morph(old, fresh);
    else if (parent === anchor.parentElement) parent.append(fresh);
    // "Nothing is waiting" must never stand while something does. The first row takes its place, at its height.
    else if (fresh instanceof Element) parent.querySelector(":scope > .none[data-js-gone]")?.replaceWith(fresh);
  }
}

function findAnchor(region) {
  const { jsResting, jsStill } = document.documentElement.dataset;
  const mayPoint = jsResting === undefined && matchMedia("(hover: hover)").matches;
  const lists = jsStill === undefined ? "[data-steady]" : '[data-steady=""]';
  const hovered = mayPoint && region.querySelector(`${lists} > :not(.none):hover`);
  const focused = document.hasFocus() && region.querySelector('[data-steady=""] > :has(:focus-visible)');
  anchor = (!document.hidden && (hovered || focused)) || null;
}

function morphChildren(parent, source) {
  const pairs = pairUp([...parent.childNodes], [...source.childNodes]);
  const kept = new Set(pairs.map(([old]) => old));
  if (couldMoveAnchor(parent, source)) return morphInPlace(parent, pairs, kept);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) drop(node);
  // Only elements are matched in place; text is cheap to move, and moving an element would blur it.
  let cursor = parent.firstChild;
  for (const [old, fresh] of pairs) {
    if (old instanceof Element) {
      while (cursor && cursor !== old && !(cursor instanceof Element && kept.has(cursor))) cursor = cursor.nextSibling;
    }
    if (old && old === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(old ?? fresh, cursor);
    if (old instanceof Element) old.removeAttribute("data-js-gone");
    if (old) morph(old, fresh);
  }
}

document.addEventListener("click", ({ target }) => {
  target.closest("summary")?.parentElement.setAttribute("data-js-toggled", "");
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const asker = detail.requestConfig.elt;
  if (asker !== detail.target) detail.target.setAttribute("data-js-asked", "");
  // htmx looks for the extension above the asker. Without it, it would replace everything, and what was typed too.
  if (!asker.isConnected) asker.setAttribute("hx-ext", "morph");
});

htmx.defineExtension("morph", {
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    // What the user asked for, with a form or a link, may move anything.
    const isAskedFor = target.hasAttribute("data-js-asked");
    if (isAskedFor) anchor = null;
    else findAnchor(target);
    target.removeAttribute("data-js-asked");
    const focused = document.activeElement;
    guardingThePointer(() => morphChildren(target, fragment), { isAskedFor });
    if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
    return [...target.children];
  },
});
