// Guidance and plan context, from the bridge's own copy. The host logs a snapshot whenever a text differs.
export function supplyContext(ctx, { link, boards, policy }) {
  const told = new WeakMap(); // session → the snapshot that it has last been given
  const rowOf = (agent) => (agent && boards.get("context", agent.id)) ?? {};

  function plans({ agent }) {
    if (!agent) return "";
    const { plans: latest } = rowOf(agent);
    const before = told.get(agent.session);
    if (!latest) return before ? policy().cleared : "";
    // An unchanged key keeps the old text, so that a new title alone costs no snapshot.
    if (latest.key !== before?.key) told.set(agent.session, latest);
    return told.get(agent.session).text;
  }

  const identity = (agent) => (agent ? `\n\nYour session id is ${agent.id}, and your agentAdapter is dsh.` : "");
  // `interpolate: false`, or the host would read {{…}} in a title as a variable, and fail the turn.
  const add = (kind, name, order, text) => ctx.systemPrompt[kind]({ name: `rabisite:${name}`, order, interpolate: false, text });
  add("section", "guidance", 8000, ({ agent }) => policy().guidance + identity(agent));
  add("context", "persona", 8000, ({ agent }) => rowOf(agent).persona ?? "");
  add("context", "plans", 8001, plans);
  add("context", "resources", 8002, ({ agent }) => rowOf(agent).resources ?? "");

  ctx.on("session/event", (session, { type }) => {
    if (type === "turn/start") link.tell("prompted", session.id);
    if (type === "compaction/end" && told.has(session)) told.set(session, { key: null });
  });
}
