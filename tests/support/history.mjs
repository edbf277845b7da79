// A DSH plugin for tests: appends finished turns to a loaded session.
export const inject = ["sessions", "connection"];

export function apply(ctx) {
  async function fetch(request) {
    const { sessionId, turns, steps } = await request.json();
    const session = ctx.sessions.get(sessionId);
    const message = (role, text, source) => ({ id: crypto.randomUUID(), role, content: [{ type: "text", text }], source });
    for (let turn = 1; turn <= turns; turn += 1) {
      session.append("turn/start", { turn });
      for (let step = 1; step <= steps; step += 1) {
        const number = (turn - 1) * steps + step;
        const reply = message("assistant", `Reply ${number}`, { kind: "model", provider: "scripted", model: "m1" });
        session.append("step/start", { turn, step });
        session.append("user/message", message("user", `Request ${number}`, { kind: "user" }), { surfaceOp: "append" });
        session.append("assistant/message", { turn, step, message: reply, stream: [] }, { surfaceOp: "append" });
        session.append("step/end", { turn, step });
      }
      session.append("turn/end", { turn, reason: { kind: "completed" } });
      await ctx.sessions.flush(session);
    }
    return Response.json({});
  }
  ctx.connection.fetch.register({ path: "/api/history", methods: ["POST"], requestBody: "buffered", fetch });
}
