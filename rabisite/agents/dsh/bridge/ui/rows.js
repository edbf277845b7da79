// A session's plan status in the host's list of sessions.
import { useRequestsOf } from "./attention.js";
import { useRow } from "./boards.js";
import { fill, h } from "./kit.js";
import { useWords } from "./look.js";

const tinted = (status) => ({ "--rabisite-tint": status.accent || undefined });

const statusOf = (request) => ({ label: request.heading, shape: "ask", accent: "#d97706" });

function useBadge(sessionId) {
  const badge = useRow("badges", sessionId);
  return badge?.plans.length ? badge : null;
}

const Mark = ({ status }) => h("span", { className: "rabisite-dot", "data-shape": status.shape, style: tinted(status) });

function Label({ status }) {
  return h("span", { className: "rabisite-label", style: tinted(status) }, h(Mark, { status }), h("span", null, useWords()(status.label)));
}

function Dot({ sessionId }) {
  const badge = useBadge(sessionId);
  const [request] = useRequestsOf(sessionId);
  const t = useWords();
  const status = request ? statusOf(request) : badge?.status;
  return status ? h("span", { className: "rabisite-cell", role: "img", "aria-label": t(status.label) }, h(Mark, { status })) : null;
}

function HoverCard({ sessionId }) {
  const badge = useBadge(sessionId);
  const problem = useRow("site", "problem");
  const isAway = useRow("link", "link")?.state !== "connected";
  const requests = useRequestsOf(sessionId);
  const t = useWords();
  if (!badge && !requests.length) return null;
  return h("div", { className: "rabisite-card" },
    ...requests.map((request) => h("div", { "data-need": request.kind }, h("strong", null, t(request.heading)), request.planId && h("small", null, request.title))),
    ...(badge?.plans ?? []).map((plan) => h("div", null,
      h("p", null, h(Label, { status: plan.status }), h("span", null, plan.progress)),
      h("strong", null, plan.title),
      plan.step && h("small", null, plan.step))),
    (problem || isAway) && h("small", null, t("stale"), " ", isAway ? t("down") : t(problem)));
}

export function mount(ctx) {
  const add = (slot, View) => fill(ctx, { name: `sidebar.session.row.${slot}`, id: "rabisite-status", order: 30 }, View);
  add("leading", Dot); // The host draws its own dot instead while it has one. attention.js makes that the right one.
  add("hover", HoverCard);
}
