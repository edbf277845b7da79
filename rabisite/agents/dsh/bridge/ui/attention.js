// Tells the host which sessions wait for the user. It then draws its own mark for that, above "Running" and "Completed".
import { boards, rowOf, useRow } from "./boards.js";
import { fill, React, store } from "./kit.js";

// The host has marks for these three only.
const KINDS = { approval: "approval", permission: "approval", review: "plan-review" };
const BELOW_THE_HOSTS_OWN = -1; // Its own questions and approvals must keep the composer.

const sessionsOf = (request) => [request.sessionId, ...request.branches];

// The most pressing first.
export function useRequestsOf(sessionId) {
  return (useRow("waiting", "requests") ?? []).filter((each) => sessionsOf(each).includes(sessionId));
}

export function mount(ctx) {
  ctx.inject(["uiSession"], (its) => {
    const publish = its.uiSession.registerPendingInteraction(() => BELOW_THE_HOSTS_OWN);
    const published = new Map(); // by session: { kind, withdraw }
    const onScreen = store("");

    function wanted() {
      const found = new Map();
      for (const request of rowOf(boards.get(), "waiting", "requests") ?? []) {
        for (const id of sessionsOf(request)) if (!found.has(id)) found.set(id, KINDS[request.kind] ?? "question");
      }
      // Escape does not stop a session that the host takes to be waiting.
      if (its.uiSession.sessionStatus.getSnapshot().get(onScreen.get())?.running) found.delete(onScreen.get());
      return found;
    }

    function follow() {
      const kinds = wanted();
      for (const [sessionId, { kind, withdraw }] of published) {
        if (kinds.get(sessionId) === kind) continue;
        published.delete(sessionId);
        withdraw();
      }
      for (const [sessionId, kind] of kinds) {
        if (published.has(sessionId)) continue;
        published.set(sessionId, { kind, withdraw: publish({ key: `rabisite:${sessionId}`, sessionId, kind }, () => {}) });
      }
    }

    // Draws nothing.
    function OnScreen({ sessionId }) {
      React.useEffect(() => {
        onScreen.set(sessionId);
        return () => onScreen.set("");
      }, [sessionId]);
      return null;
    }

    // Publishing changes the status again, so this must not run inside the host's own notice.
    const soon = () => queueMicrotask(follow);
    for (const source of [boards, onScreen, its.uiSession.sessionStatus]) its.effect(() => source.subscribe(soon));
    fill(its, { name: "conversation.session.header.actions", id: "rabisite-attention" }, OnScreen);
    follow();
  });
}
