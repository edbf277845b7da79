// A microphone on the question card. The host has no place for one, so this draws the host's own card and adds to its DOM.
import { whenOffered } from "./boards.js";
import { borrow, h, OrElse, React } from "./kit.js";
import { look, word } from "./look.js";
import { RecapCard } from "./recap.js";
import "./microphone.js";

const SLOT = "conversation.composer";

function pressEnter(microphone) {
  // The card may have gone on to another question or session, with the same field.
  if (!microphone.isConnected) return;
  microphone.field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
}

// Keeps one microphone under the free text of the question that is shown.
function equip(root, sessionId, lang) {
  let microphone = null;
  let shown = null;

  function follow() {
    const field = root.querySelector("[data-question-scroll] textarea:not(:disabled)");
    const question = field?.closest("section").getAttribute("aria-labelledby");
    if (microphone?.isConnected && microphone.field === field && question === shown) return;
    microphone?.remove();
    [microphone, shown] = [null, question];
    if (!field) return;
    field.setAttribute("aria-label", word("ownWords"));
    microphone = Object.assign(document.createElement("rabisite-microphone"), { field, lang });
    microphone.setAttribute("session", sessionId);
    microphone.setAttribute("automatic", "");
    // A moment later, when the card has taken the text over.
    microphone.addEventListener("rabisite:send", ({ target }) => setTimeout(pressEnter, 0, target));
    field.closest("[data-question-scroll]").append(microphone);
  }

  const choosing = ({ target }) => target.closest("button") && microphone?.cancel();
  const observer = new MutationObserver(follow);
  observer.observe(root, { childList: true, subtree: true, attributeFilter: ["aria-labelledby", "disabled"] });
  root.addEventListener("click", choosing);
  follow();
  return () => {
    observer.disconnect();
    root.removeEventListener("click", choosing);
    microphone?.remove();
  };
}

function Equipped({ Stock, props }) {
  const root = React.useRef(null);
  const language = look.use((whole) => whole.language);
  const t = React.useCallback((key, ...rest) => (key === "custom.placeholder" ? word("ownWords") : props.t(key, ...rest)), [props.t, language]);
  React.useEffect(() => equip(root.current, props.sessionId, language), [props.sessionId, language]);
  // A question takes the place of the composer, and of the recap above that.
  return h("div", { ref: root, className: "rabisite-question" }, h(RecapCard, { sessionId: props.sessionId }), h(Stock, { ...props, t }));
}

export function mount(ctx) {
  const stockOf = () => ctx.slots.entries(SLOT).find((entry) => entry.locale === "question" && entry.component !== Card);
  const Card = (props) => h(OrElse, { instead: h(stockOf().component, props) }, h(Equipped, { Stock: stockOf().component, props }));

  function select(owner) {
    // A plan's review is an approval, which is never given by voice.
    const isReview = owner.pendingInteraction?.questions?.some((each) => each.intent?.kind === "plan-review");
    return owner.pendingInteraction?.kind === "question" && !isReview ? stockOf().select(owner) : null;
  }

  whenOffered(ctx, "speech", () => borrow(ctx, SLOT, stockOf, ({ locale, store, inject }) => ctx.slots.register({ name: SLOT, priority: -10, locale, store, inject, select }, Card)));
}
