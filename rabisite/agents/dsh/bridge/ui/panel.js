// The plan tab in the right sidebar, and the button that opens it.
import { useRow } from "./boards.js";
import { Frame } from "./frame.js";
import { fill, h, PlanIcon, React } from "./kit.js";
import { useWords, word } from "./look.js";
import { backToCurrent, noteStraying, toOpen, visits } from "./visits.js";

const TAB = "rabisite-bridge/plan";
const KIND = "rabisite-plan";
const OPENED = "rabisite.opened";
const REMEMBERED = 2000;

function openedBefore() {
  try {
    return [...JSON.parse(localStorage.getItem(OPENED) ?? "[]")];
  } catch {
    return [];
  }
}

function PlanTab({ sessionId }) {
  const visit = visits.use((all) => all.get(sessionId));
  const onReady = React.useCallback(({ isNamed }) => noteStraying(sessionId, isNamed), [sessionId]);
  return h(Frame, { path: "/panel/", query: { sessionId, ...visit?.plan }, visit: visit?.number, title: useWords()("plan"), onReady, isBesideChat: true });
}

// The host keeps the title that a tab had when it opened, whatever the language is now.
const TabTitle = () => useWords()("plan");

export function mount(ctx) {
  ctx.inject(["sidebarRight", "sidebarRightTabs"], (its) => {
    // From then on the host remembers whether the tab is open.
    function open(sessionId) {
      toOpen.set(null);
      its.sidebarRight.openTab(KIND);
      const others = openedBefore().filter((each) => each !== sessionId);
      localStorage.setItem(OPENED, JSON.stringify([...others, sessionId].slice(-REMEMBERED)));
    }

    function Entry({ sessionId }) {
      const t = useWords();
      const badge = useRow("badges", sessionId);
      const link = useRow("link", "link");
      const wasThere = Boolean(useRow("site", "routes"));
      const hasPlan = Boolean(badge?.opens);
      const isWanted = toOpen.use((wanted) => wanted === sessionId);
      React.useEffect(() => {
        // A moment later, when the sidebar too has gone over to this session.
        const timer = setTimeout(() => (isWanted || (hasPlan && !openedBefore().includes(sessionId))) && open(sessionId));
        return () => clearTimeout(timer);
      }, [sessionId, hasPlan, isWanted]);
      React.useEffect(() => () => backToCurrent(sessionId), [sessionId]);
      // Until rabisite has been there nothing is known of bindings, and the tab says what to do.
      const isAway = link && !["connected", "connecting"].includes(link.state);
      if (!badge && !(isAway && !wasThere)) return null;
      const label = t("openPlan");
      const onClick = () => {
        backToCurrent(sessionId);
        open(sessionId);
      };
      return h("button", { type: "button", className: "rabisite-button", title: label, "aria-label": label, "data-away": isAway || undefined, onClick }, h(PlanIcon));
    }

    its.effect(() => its.sidebarRightTabs.register({ id: TAB, kind: KIND, keepMounted: true, title: () => word("plan") }));
    fill(its, { name: "sidebar.right.pane.tab", key: TAB }, PlanTab);
    fill(its, { name: "sidebar.right.pane.tab.title", key: TAB }, TabTitle);
    fill(its, { name: "conversation.session.header.actions", id: "rabisite-plan", order: 30 }, Entry);
  });
}
