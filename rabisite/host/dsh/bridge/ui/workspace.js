// "Rabi plans": the workspace dialog as a page of the host, and behind a workspace's own button.
import { boards, call, rowOf, useRow } from "./boards.js";
import { Frame } from "./frame.js";
import { fill, h, PlanIcon, React, store } from "./kit.js";
import { useWords, word } from "./look.js";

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

export function mount(ctx) {
  ctx.inject(["uiWorkspace", "layout", "sessions"], (its) => {
    const folder = store(""); // of the session last seen, or of the workspace whose button was pressed
    const sessionNamed = (id) => its.sessions.list.getSnapshot().byId[id];

    function select(sessionId) {
      if (sessionNamed(sessionId)) its.uiWorkspace.openSession(sessionId);
      return Boolean(sessionNamed(sessionId));
    }

    function Plans() {
      const path = folder.use();
      const isRouted = useIsRouted(path);
      const title = useWords()("plans");
      return isRouted === undefined ? null : h(Frame, { path: "/workspace/", query: isRouted ? { path } : {}, title, onOpen: select });
    }

    function Button({ cwd }) {
      const label = useWords()("plans");
      const onClick = (event) => {
        event.stopPropagation();
        folder.set(cwd);
        its.layout.selectPanel(PAGE);
      };
      return useIsRouted(cwd) ? h("button", { type: "button", className: "rabisite-button", title: label, "aria-label": label, onClick }, h(PlanIcon)) : null;
    }

    // Draws nothing. It notes where the user works.
    function Follower({ sessionId }) {
      React.useEffect(() => folder.set(sessionNamed(sessionId)?.cwd ?? ""), [sessionId]);
      return null;
    }

    fill(its, { name: "sidebar.panellist", id: PAGE, order: 40, label: () => word("plans") }, PlanIcon);
    fill(its, { name: "main", key: PAGE }, Plans);
    fill(its, { name: "sidebar.workspaces.workspace.actions", id: PAGE, order: 20 }, Button);
    fill(its, { name: "conversation.session.header.actions", id: "rabisite-follower" }, Follower);

    let shown = null;
    its.effect(() => boards.subscribe(() => {
      const asked = rowOf(boards.get(), "show", "session");
      if (asked && asked !== shown && Math.abs(Date.now() - asked.at) < SHOW_WITHIN_MS) select(asked.sessionId);
      shown = asked;
    }));
  });
}
