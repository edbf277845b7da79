// One speaker sounds at a time: in this page, in the frames inside it, in the page around it, and in other tabs.
import { sounding } from "./voice.js";

const TAKEN = "rabisite:speaking";
const PAGE = Math.random(); // A message may come back to the page that sent it, which must go on speaking.
const tabs = new BroadcastChannel(TAKEN);

function neighbours() {
  const inside = [...document.querySelectorAll("iframe")].map((frame) => frame.contentWindow);
  return parent === window ? inside : [parent, ...inside];
}

function hush(by) {
  if (by === PAGE) return;
  for (const speaker of sounding) speaker.pause();
}

// The message says nothing private, so any origin may hear it.
function announce(by, windows) {
  tabs.postMessage(by);
  for (const other of windows) other?.postMessage({ type: TAKEN, by }, "*");
}

export function takeTheFloor() {
  hush();
  announce(PAGE, neighbours());
}

tabs.onmessage = ({ data }) => hush(data);
addEventListener("message", ({ source, data }) => {
  if (data?.type !== TAKEN || !neighbours().includes(source)) return;
  hush(data.by);
  // A frame's news goes on to the other frames and tabs. What comes from above has been passed on already.
  if (source !== parent) announce(data.by, neighbours());
});
