// Keeps every [data-live] region current: the server says over one WebSocket that something changed,
// and htmx fetches the region again, from its data-url if it has one.
//
// Each [data-watch] in a region names topics. The region's own child may also give the tab's title, and the
// seconds after which the clock alone changes it. The title is that of #live.
import { hasKey, signInThroughHost, socketProtocols } from "./frame-key.js";
import { isTheSite, noteConnected, noteLeft, noteLost } from "./site-proof.js";

const SILENCE_MS = 40_000; // The server speaks every 15 s.
const LONGEST_PAUSE_MS = 5000;
const LONGEST_RECHECK_S = 3600;
const STILL_POINTER_MS = 1500;
const RESTING_POINTER_MS = 20_000;

let socket = null;
let told = null;
let attempts = 0;
let failures = 0;
let timer;
let recheckTimer;
let pointerTimers = [];

const main = () => document.getElementById("live");
const notesOf = (region) => region.querySelector(":scope > [data-watch]")?.dataset;
const regions = () => [...document.querySelectorAll("[data-live]")].filter((each) => notesOf(each) || each.dataset.url);
const isPassive = () => document.hidden && main().dataset.awake !== "looking";
const topicsOf = (region) => [...region.querySelectorAll("[data-watch]")].flatMap((each) => JSON.parse(each.dataset.watch));

// Of the regions that watch one of these topics, or of all.
function refresh(changed) {
  const names = changed?.map(String);
  for (const region of regions()) {
    if (!names || topicsOf(region).some((topic) => names.includes(String(topic)))) htmx.trigger(region, "refresh");
  }
}

// Point a region at another address, or at none. Either cancels the read under way.
export function load(region, url) {
  if (url) {
    region.dataset.url = url;
    region.dataset.jsAsked = "";
  } else {
    delete region.dataset.url;
    region.replaceChildren();
  }
  // Only now, because cancelling a read starts the one that was queued behind it.
  htmx.trigger(region, "htmx:abort");
  if (url) htmx.trigger(region, "refresh");
}

function later(action, delay) {
  clearTimeout(timer);
  timer = setTimeout(action, delay);
}

function showOffline(isOffline, isSignedOut = false) {
  document.getElementById("offline").hidden = !isOffline || isSignedOut;
  document.getElementById("signed-out").hidden = !isSignedOut;
  document.documentElement.toggleAttribute("data-offline", isOffline);
}

function tell() {
  const request = JSON.stringify({ watch: regions().flatMap(topicsOf), passive: isPassive(), named: true });
  if (socket?.readyState !== WebSocket.OPEN || told === request) return;
  socket.send((told = request));
}

function hangUp() {
  attempts += 1;
  clearTimeout(timer);
  noteLeft();
  if (socket) {
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }
  socket = told = null;
}

function lost() {
  hangUp();
  noteLost();
  showOffline(true, !document.getElementById("signed-out").hidden);
  later(connect, Math.min(LONGEST_PAUSE_MS, 250 * 2 ** failures++));
}

// A browser does not say why a socket was refused, but a plain request does.
async function explainRefusal() {
  const isSignedOut = (await isTheSite()) && (await fetch("/", { method: "HEAD" }).then(({ status }) => status === 401, () => false));
  if (isSignedOut && hasKey) signInThroughHost().then(connect); // A restart has ended the frame's key.
  else if (document.documentElement.hasAttribute("data-offline")) showOffline(true, isSignedOut);
}

async function connect() {
  hangUp();
  // A hidden page costs the Manager nothing, and catches up when shown. One that counts in its title listens on.
  if (document.hidden && !("awake" in main().dataset)) return;
  const attempt = attempts;
  const isThere = await isTheSite();
  if (attempt !== attempts) return;
  if (!isThere) return lost();
  socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/events/`, socketProtocols());
  socket.onopen = () => {
    noteConnected();
    tell();
  };
  socket.onclose = () => {
    lost();
    explainRefusal();
  };
  socket.onmessage = ({ data }) => {
    failures = 0;
    showOffline(false);
    later(lost, SILENCE_MS);
    const { type, topics } = JSON.parse(data);
    if (type !== "alive") refresh(topics);
  };
  later(lost, SILENCE_MS);
}

function readNotes() {
  const { recheck, title } = notesOf(main());
  document.title = title ?? document.title;
  clearTimeout(recheckTimer);
  if (recheck) recheckTimer = setTimeout(refresh, Math.min(recheck, LONGEST_RECHECK_S) * 1000);
  tell();
}

// Rows that kept their places for the pointer or the focus take their new ones once that has left.
function release() {
  for (const region of document.querySelectorAll("[data-js-held]")) {
    region.removeAttribute("data-js-held");
    htmx.trigger(region, "refresh");
  }
}

function restartPointerTimers() {
  pointerTimers.forEach(clearTimeout);
  pointerTimers = [["data-js-still", STILL_POINTER_MS], ["data-js-resting", RESTING_POINTER_MS]].map(([name, delay]) => {
    document.documentElement.removeAttribute(name);
    return setTimeout(() => {
      document.documentElement.setAttribute(name, "");
      release();
    }, delay);
  });
}

export function follow() {
  document.addEventListener("visibilitychange", connect);
  document.addEventListener("htmx:configRequest", (event) => {
    const { detail, target } = event;
    if (!target.matches("[data-live]")) return;
    if (!regions().includes(target)) event.preventDefault(); // A refresh that was queued before it closed.
    detail.path = target.dataset.url ?? detail.path;
    if (document.hidden) detail.parameters.hidden = 1;
    if (isPassive()) detail.parameters.passive = 1;
  });
  document.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (!detail.target.matches("[data-live]")) return;
    readNotes();
    // This answer may be older than a live update that overtook it.
    if (detail.target === main() && detail.requestConfig.elt !== main()) refresh();
  });
  document.addEventListener("htmx:sendError", ({ target }) => target.matches("[data-live]") && socket && lost());
  // No second notice will come for a change whose read met a database or a proxy that was away.
  document.addEventListener("htmx:responseError", ({ detail, target }) => {
    if (!target.matches("[data-live]") || detail.xhr.status < 502) return;
    clearTimeout(recheckTimer);
    recheckTimer = setTimeout(refresh, LONGEST_PAUSE_MS);
  });

  document.addEventListener("pointerleave", ({ target }) => target.matches?.("[data-steady]") && release(), true);
  document.addEventListener("focusout", ({ relatedTarget }) => relatedTarget?.closest("[data-steady]") || release());
  document.addEventListener("pointermove", restartPointerTimers);
  restartPointerTimers(); // The pointer may already be over a row, and never move on this page.
  readNotes();
  connect();
}
