// Choosing options by number, one question after another.
const questionsOf = (card) => [...card.querySelectorAll("fieldset.question:enabled")];
const isAnswered = (question) => question.querySelector(":checked") || question.querySelector("textarea")?.value;
let scrolledAt = -Infinity;

export const hasQuestions = (card) => questionsOf(card).length > 0;

function currentIn(card) {
  const questions = questionsOf(card);
  return questions.find((each) => each.contains(document.activeElement)) ?? questions.find((each) => !isAnswered(each)) ?? questions.at(-1);
}

// Returns whether it had to be brought into view.
function reveal(question) {
  const before = question.getBoundingClientRect().top;
  question.scrollIntoView({ block: "nearest" });
  const hasMoved = Math.abs(question.getBoundingClientRect().top - before) > 1;
  if (hasMoved) scrolledAt = performance.now();
  return hasMoved;
}

// To the next question that lacks an answer. Returns whether there is one.
export function goToOpenQuestion(card) {
  const questions = questionsOf(card);
  const place = questions.findIndex((each) => each.contains(document.activeElement));
  const next = questions.slice(place + 1).find((each) => !isAnswered(each) && !each.hasAttribute("data-optional"));
  next?.querySelector("input, textarea").focus({ preventScroll: true });
  if (next) reveal(next);
  return Boolean(next);
}

export function chooseOption(card, number, readingTime) {
  const question = currentIn(card);
  const option = question.querySelectorAll(".option input")[number - 1];
  if (!option || reveal(question) || performance.now() - scrolledAt < readingTime) return;
  option.focus({ preventScroll: true });
  option.click();
  if (option.type !== "radio" || goToOpenQuestion(card)) return;
  // The last choice completes the answer. An approval beside it is never given by a number.
  const isWhole = question === questionsOf(card).at(-1) && questionsOf(card).every(isAnswered);
  if (isWhole) card.querySelector('[data-shortcut~="a"]:not([name=verdict])')?.click();
}
