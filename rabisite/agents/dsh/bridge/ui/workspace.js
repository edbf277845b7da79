// "Rabi plans": the workspace dialog as a page of the host, below the requests that wait.
import { boards, call, rowOf, useRow } from "./boards.js";
import { Frame } from "./frame.js";
import { fill, h, PlanIcon, React, store } from "./kit.js";
import { useWords, word } from "./look.js";
import { showPlan } from "./visits.js";

const PAGE = "rabisite-plans";
const SHOW_WITHIN_MS = 5000; // A page that is opened later must not jump.

// Whether a persona is routed to the folder; undefined until rabisite has said.
function useIsRouted(cwd) {
  const routes = useRow("site", "routes");
  const state = useRow("link", "link")?.state;
  const [known, setKnown] = React.useState({});
  React.useEffect(() => {
    const left = new AbortController();
    const asked = cwd ? call("workspace", cwd, left.signal) : Promise.resolve(false);
    asked.catch(() => false).then((isRouted) => left.signal.aborted || setKnown({ cwd, isRouted }));
    return () => left.abort();
  }, [cwd, routes, state]);
  return known.cwd === cwd ? known.isRouted : undefined;
}

const useRequests = () => useRow("waiting", "requests") ?? [];

function CountedIcon(props) {
  const { length } = useRequests();
  return h("span", { className: "rabisite-counted" }, h(PlanIcon, props), length > 0 && h("b", null, length > 99 ? "99+" : length));
}

function Waiting({ onOpen }) {
  const requests = useRequests();
  const t = useWords();
  const row = (each) => h("button", { type: "button", key: JSON.stringify(each), onClick: () => onOpen(each) }, h("strong", null, each.title), h("small", null, t(each.heading)));
  return requests.length > 0 && h("section", { className: "rabisite-waiting", "aria-label": t("waiting") },
    h("h2", null, t("waiting"), " ", h("small", null, requests.length)),
    h("div", null, requests.map(row)));
}

export function mount(ctx) {
  ctx.inject(["uiWorkspace", "sessions"], (its) => {
    const folder = store(""); // of the session last seen
    const sessionNamed = (id) => its.sessions.list.getSnapshot().byId[id];

    // The host lists an archived session, but opens an empty page for it.
    function select({ sessionId, roleId = "", planId }) {
      if (!sessionNamed(sessionId) || rowOf(boards.get(), "badges", sessionId)?.isArchived) return false;
      if (planId) showPlan(sessionId, roleId, planId);
      its.uiWorkspace.openSession(sessionId);
      return true;
    }

    function Plans() {
      const path = folder.use();
      const isRouted = useIsRouted(path);
      const t = useWords();
      const [inside, showInside] = React.useState(null); // A plan whose session the host cannot show.
      const onOpen = ({ sessionId, roleId = "", planId = "" }) => {
        if (!select({ sessionId, roleId, planId })) showInside({ sessionId, roleId, planId });
        return true;
      };
      if (isRouted === undefined) return null;
      const page = inside ? { path: "/panel/", query: inside } : { path: "/workspace/", query: isRouted ? { path } : {}, onOpen };
      return h("div", { className: "rabisite-page" },
        inside ? h("button", { type: "button", onClick: () => showInside(null) }, "← ", t("plans")) : h(Waiting, { onOpen }),
        h(Frame, { ...page, title: t("plans") }));
    }

    // Draws nothing. It notes where the user works.
    function Follower({ sessionId }) {
      React.useEffect(() => folder.set(sessionNamed(sessionId)?.cwd ?? ""), [sessionId]);
      return null;
    }

    fill(its, { name: "sidebar.panellist", id: PAGE, order: 40, label: () => word("plans") }, CountedIcon);
    fill(its, { name: "main", key: PAGE }, Plans);
    fill(its, { name: "conversation.session.header.actions", id: "rabisite-follower" }, Follower);

    let shown = null;
    its.effect(() => boards.subscribe(() => {
      const asked = rowOf(boards.get(), "show", "session");
      if (asked && asked !== shown && Math.abs(Date.now() - asked.at) < SHOW_WITHIN_MS) select(asked);
      shown = asked;
    }));
  });
}
