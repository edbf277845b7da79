// Answering the pane's first request with one key, but only once it has been on screen.
import { onDecidingKey } from "./keys.js";
import { chooseOption, goToOpenQuestion, hasQuestions } from "./question-keys.js";

// A second press of the key that answered the last request comes sooner than this.
export const OPENED_MS = 400;
// One that came by itself may have come just as the key was on its way down.
const ARRIVED_MS = 1000;

const pane = document.querySelector(".pane");
let card = null;
let files; // the state of the files that it is drawn against
let wait = OPENED_MS;
let isInView = false;
let hasShownItsEnd = false;
let timer;

const observer = new IntersectionObserver((entries) => {
  const latest = entries.findLast((entry) => entry.target.parentElement === card);
  if (latest) isInView = latest.isIntersecting;
  restartTimer();
});

function restartTimer() {
  clearTimeout(timer);
  if (card && isInView && !document.hidden) timer = setTimeout(() => card.setAttribute("data-js-seen", ""), wait);
}

export function followRequest({ wasOpened }) {
  const first = pane.querySelector(".needs-you:not([data-js-left])");
  if (first === card && first?.dataset.files === files) return;
  files = first?.dataset.files;
  card?.removeAttribute("data-js-seen");
  observer.disconnect();
  clearTimeout(timer);
  [card, isInView, hasShownItsEnd, wait] = [first, false, false, wasOpened ? OPENED_MS : ARRIVED_MS];
  if (!card) return;
  observer.observe(card.firstElementChild);
  // The conversation starts at its end, which may hide the beginning of a long request.
  const scroller = card.closest(".scroll");
  const isAtTheEnd = scroller.scrollTop > -1;
  const hidden = scroller.getBoundingClientRect().top - card.getBoundingClientRect().top;
  if (isAtTheEnd && hidden > 0) scroller.scrollTop = -hidden - 12;
}

function isPartlyInView() {
  const { top, bottom } = card.getBoundingClientRect();
  const around = card.closest(".scroll").getBoundingClientRect();
  return bottom > Math.max(around.top, 0) && top < Math.min(around.bottom, innerHeight);
}

function noteItsEnd() {
  if (!card?.isConnected) return;
  hasShownItsEnd ||= card.getBoundingClientRect().bottom <= card.closest(".scroll").getBoundingClientRect().bottom + 1;
}

// The worst of a long command may be its last line.
function showMore() {
  const scroller = card.closest(".scroll");
  scroller.scrollBy(0, scroller.clientHeight * 0.7);
}

const isReady = () => card?.isConnected && !pane.ariaBusy && "jsSeen" in card.dataset && isPartlyInView();

function act(key) {
  const note = card.querySelector("textarea[name=text]");
  const lacksNotes = card.dataset.need === "review" && ![...card.querySelectorAll("textarea")].some((each) => each.value);
  if (key === "d" && note && lacksNotes) note.focus(); // A plan goes back only with a note.
  else if (Number(key) && hasQuestions(card)) chooseOption(card, Number(key), OPENED_MS);
  else if (key === "a" && goToOpenQuestion(card)) return;
  else if (key !== "d" && !hasShownItsEnd && !hasQuestions(card)) showMore();
  else card.querySelector(`button[data-shortcut~="${key}"]`)?.click();
}

function prepare(key) {
  if (!card?.isConnected || !card.checkVisibility()) return false;
  const meant = card;
  noteItsEnd();
  if (isReady()) return () => card === meant && isReady() && act(key);
  if (!pane.ariaBusy) card.firstElementChild.scrollIntoView({ block: "nearest" });
}

for (const key of "ad123456789") onDecidingKey(key, () => prepare(key));
pane.addEventListener("scroll", noteItsEnd, true);
document.addEventListener("visibilitychange", restartTimer);
