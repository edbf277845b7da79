// The search over the settings, and opening the topic that the address names.
const search = document.getElementById("find-setting");
const outside = document.getElementById("outside");
const wereOpen = new Map();

const plain = (text) => text.normalize("NFKC").toLowerCase();
const namesIn = (card) => [...card.querySelectorAll("[data-setting]")].map((each) => each.dataset.setting).join(" ");

function setOpen(fold, isFound) {
  if (!wereOpen.has(fold)) wereOpen.set(fold, fold.open);
  fold.open = isFound ?? wereOpen.get(fold);
  if (isFound === null) wereOpen.delete(fold);
}

function narrow() {
  const words = plain(search.value).split(/\s+/).filter(Boolean);
  const cards = [...document.querySelectorAll("[data-searched]")];
  for (const card of cards) {
    const text = plain(`${card.textContent} ${namesIn(card)}`);
    card.hidden = !words.every((word) => text.includes(word));
    if (card.matches("details")) setOpen(card, words.length ? !card.hidden : null);
  }
  outside.hidden = !outside.querySelector("[data-searched]:not([hidden])");
  setOpen(outside, words.length ? !outside.hidden : null);
  document.querySelector(".topics").hidden = words.length > 0;
  document.getElementById("no-setting").hidden = cards.some((each) => !each.hidden);
}

function openNamed() {
  const named = document.getElementById(location.hash.slice(1));
  for (let fold = named?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  named?.closest(".card")?.scrollIntoView();
}

search.parentElement.hidden = false;
search.addEventListener("input", narrow);
addEventListener("hashchange", openNamed);
openNamed();
