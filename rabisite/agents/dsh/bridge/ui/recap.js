// The recap card above the composer, /recap in the menu, and this page's presence in its session.
import { boards, call, rowOf, tell, useRow, whenOffered } from "./boards.js";
import { useOrigin } from "./frame.js";
import { fill, h, iconOf, React, store } from "./kit.js";
import { look, useWords, word } from "./look.js";
import { Speaker } from "./replies.js";
import { attend, isAttended } from "./presence.js";

const RecapIcon = iconOf("M2.6 8a5.4 5.4 0 1 0 1.7-3.9L2.6 5.8M2.6 2.6v3.2h3.2M8 5.2V8l2 1.4");
const CloseIcon = iconOf("m4 4 8 8m0-8-8 8");

const REFUSAL_MS = 6000; // Its reason passes, and nothing says when.

const refusal = store(null); // { sessionId, message }: why /recap did not start
const closed = store(null); // The key of a card that was dismissed. It closes at once, and also while rabisite is down.

refusal.subscribe(() => {
  const shown = refusal.get();
  if (shown) setTimeout(() => refusal.get() === shown && refusal.set(null), REFUSAL_MS);
});

function ask(sessionId) {
  refusal.set(null);
  closed.set(null);
  call("recap", { sessionId, language: look.get().language })
    .catch((error) => error.message)
    .then((message) => message && refusal.set({ sessionId, message }));
}

export function RecapCard({ sessionId }) {
  const t = useWords();
  const posted = useRow("recaps", sessionId);
  const origin = useOrigin();
  const canSpeak = Boolean(useRow("link", "link")?.speech);
  const message = refusal.use((last) => (last?.sessionId === sessionId ? last.message : ""));
  const card = closed.use((key) => posted?.key === key) ? null : posted;
  React.useEffect(() => {
    refusal.set(null);
    closed.set(null);
  }, [sessionId, posted?.key]);
  if (!card && !message) return null;

  function close() {
    refusal.set(null);
    closed.set(card?.key ?? null);
    if (card) tell("dismiss", { sessionId, key: card.key });
  }

  return h("section", { className: "rabisite-recap", "aria-label": t("recap"), "data-kind": card?.kind },
    h("header", null,
      h(RecapIcon),
      h("strong", null, t(card?.title ?? "recap")),
      card?.at && h("time", null, new Date(card.at).toLocaleString(look.get().language, { dateStyle: "short", timeStyle: "short" })),
      canSpeak && card?.kind !== "writing" && h(Speaker, { text: t(card?.spoken), sessionId }),
      h("a", { href: `${origin}/settings/#section-recap`, target: "_blank", rel: "noreferrer" }, t("recapSettings")),
      h("button", { type: "button", className: "rabisite-button", title: t("dismiss"), "aria-label": t("dismiss"), onClick: close }, h(CloseIcon))),
    h("div", { role: "status", tabIndex: 0 },
      card?.text && h("p", null, card.text),
      card?.facts.length > 0 && h("dl", null, ...card.facts.flatMap(({ label, text }) => [h("dt", null, t(label)), h("dd", null, t(text))])),
      card?.changes.length > 0 && h("ul", null, ...card.changes.map(({ kind, text }) => h("li", { "data-kind": kind }, t(text)))),
      (message || card?.note) && h("small", null, message || t(card.note))));
}

// Draws nothing. It is in the header, which stays while a question takes the composer's place.
function Presence({ sessionId }) {
  const isUp = useRow("link", "link")?.state === "connected";
  React.useEffect(() => (isUp ? attend((report) => tell("presence", { sessionId, ...report })) : undefined), [sessionId, isUp]);
  React.useEffect(() => () => {
    const card = rowOf(boards.get(), "recaps", sessionId);
    if (card && card.kind !== "writing" && isAttended()) tell("dismiss", { sessionId, key: card.key }); // It has been seen.
  }, [sessionId]);
  return null;
}

function mountParts(ctx) {
  fill(ctx, { name: "conversation.input.dock", id: "rabisite-recap", order: -10 }, RecapCard);
  ctx.inject(["commandUi"], (its) => its.commandUi.register({
    name: "recap",
    label: () => word("recap"),
    description: () => word("recapHelp"),
    icon: RecapIcon,
    available: () => !rowOf(boards.get(), "recap", "settings")?.hostCommand,
    ui: { kind: "action", run: ({ sessionId }) => ask(sessionId) },
  }));
}

export function mount(ctx) {
  fill(ctx, { name: "conversation.session.header.actions", id: "rabisite-presence" }, Presence);
  whenOffered(ctx, "recap", () => mountParts(ctx));
}
