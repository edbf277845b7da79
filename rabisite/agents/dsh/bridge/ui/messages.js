// Messages in an envelope, drawn with their source. Display only: the log and the model's input stay as they are.
// The host lets a plugin replace all user messages but not some, so this borrows the host's own view for the rest.
import { call, useRow } from "./boards.js";
import { borrow, h, OrElse, React } from "./kit.js";
import { look, useWords } from "./look.js";

const SLOT = "conversation.chat.node";
const MARK = "[消息源]"; // rabisite's own. The newer Manager writes a heading.
const ENVELOPE = /^(\[消息源\]|## 消息源)/;
const CARDS_KEPT = 500;

const cards = new Map();
const isText = (block) => block.type === "text";

// A headline is for the host's queue. host/entries.js adds it, and has the same rule.
function withoutHeadline(content) {
  if (content.length < 2) return content;
  const [first, second] = content;
  const hasHeadline = /^.+\n\n$/.test(first.text ?? "") && second.text?.startsWith(MARK);
  return hasHeadline ? content.slice(1) : content;
}

// rabisite's reading of the text; null while there is none.
function useCard(text) {
  const language = look.use((whole) => whole.language);
  const isUp = useRow("link", "link")?.state === "connected";
  const [, redraw] = React.useReducer((count) => count + 1, 0);
  const key = language + text;
  React.useEffect(() => {
    if (!isUp || cards.has(key)) return;
    call("envelope", { text, language }).then((card) => {
      cards.set(key, card);
      if (cards.size > CARDS_KEPT) cards.delete(cards.keys().next().value);
      redraw();
    }, () => {});
  });
  return cards.get(key) ?? null;
}

function Enveloped({ text, flat, drawBody, locate }) {
  const t = useWords();
  const card = useCard(text);
  const [isToggled, toggle] = React.useReducer((is) => !is, false);
  const [showsOriginal, toggleOriginal] = React.useReducer((is) => !is, false);
  const [notice, setNotice] = React.useState("");
  if (!card) return flat;
  const isOpen = card.isFolded === isToggled;
  const action = (label, onClick, more) => h("button", { type: "button", onClick, ...more }, t(label));
  return h("div", { className: "rabisite-envelope", "data-kind": card.kind },
    h("p", null, h("b", null, card.label), h("strong", null, card.name), h("small", null, card.detail)),
    isOpen && drawBody(card.body),
    h("p", null,
      card.isFolded && action(isOpen ? "fold" : "expand", toggle, { "aria-expanded": isOpen }),
      card.sessionId && action("locate", () => locate(card, t).then(setNotice, (error) => setNotice(error.message))),
      action("original", toggleOriginal, { "aria-expanded": showsOriginal })),
    notice && h("p", { role: "status" }, notice),
    showsOriginal && h("pre", { tabIndex: 0 }, text));
}

// The host's queue runs a message's lines together, so the raw envelope would follow its headline on the same row.
// Only the queue sets `collapseWhitespace`.
const ENDS_AT_HEADLINE = {
  id: "rabisite.headline",
  order: 0,
  match(text, from, context) {
    if (!context.read("collapseWhitespace")) return undefined;
    const start = text.indexOf("\n");
    if (start < Math.max(from, 1) || !text.startsWith(`\n\n${MARK}\n`, start)) return undefined;
    return { id: "text", start, end: text.length, data: { text: text.slice(start), display: " …" } };
  },
};

export function mount(ctx) {
  ctx.inject(["uiConversation"], (its) => {
    its.effect(() => its.uiConversation.userText.register(ENDS_AT_HEADLINE));
  });
  ctx.inject(["uiWorkspace", "sessions"], (its) => {
    async function locate({ adapter, sessionId }, t) {
      if (adapter !== "dsh") {
        const result = await call("locate", { agentAdapter: adapter, threadId: sessionId, language: look.get().language });
        return result.ok ? t("located") : result.message;
      }
      if (!its.sessions.list.getSnapshot().byId[sessionId]) return t("noSession");
      its.uiWorkspace.openSession(sessionId);
      return "";
    }

    for (const key of ["user", "steering"]) {
      const stockOf = () => its.slots.entries(SLOT).find((entry) => entry.options.key === key && entry.locale === "chat" && entry.component !== Message)?.component;

      function Message(props) {
        const { node, loadImage, openFile, renderFactorySlot } = props;
        const content = withoutHeadline(node.data.content);
        const text = content.filter(isText).map((block) => block.text).join("");
        const stock = h(stockOf(), props);
        const flat = renderFactorySlot?.("proactive-answer.message", { node, loadImage, openFile, fallback: stock }, { fallback: stock }) ?? stock;
        if (!ENVELOPE.test(text)) return flat;
        const withBody = (body) => [{ type: "text", text: body }, ...content.filter((block) => !isText(block))];
        const drawBody = (body) => h(stockOf(), { ...props, node: { ...node, data: { ...node.data, content: withBody(body) } } });
        return h(OrElse, { instead: stock }, h(Enveloped, { text, flat, drawBody, locate }));
      }

      borrow(its, SLOT, stockOf, () => its.slots.register({ name: SLOT, key, priority: -10, locale: "chat" }, Message));
    }
  });
}
