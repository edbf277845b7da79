// A DSH plugin for tests. On request it lengthens a session, registers one more tool, or measures a call.
export const inject = ["sessions", "connection", "tools", "agents"];

export function apply(ctx) {
  async function addHistory(request) {
    const { sessionId, turns, steps, padding } = await request.json();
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
        for (let more = 0; more < padding; more += 1) session.append("sandbox/mode", { mode: "workspace-write" });
        session.append("step/end", { turn, step });
      }
      session.append("turn/end", { turn, reason: { kind: "completed" } });
      await ctx.sessions.flush(session);
    }
    return Response.json({});
  }

  function addTool() {
    const output = { schema: { type: "string" }, render: (_arguments, text) => [{ type: "text", text }] };
    ctx.tools.register({ name: "late", description: "Comes late.", parameters: { type: "object", properties: {} }, output, execute: () => "It ran." });
    return Response.json({});
  }

  async function timeTool(request) {
    const { origin, path, method, sessionId, rounds, signIn } = await request.json();
    const meta = async () => (await fetch(`${origin}/meta`, { headers: signIn })).json();
    let etag = (await fetch(origin + path, { headers: signIn })).headers.get("etag");
    const parts = () => ({ headers: { "If-Match": etag, "Idempotency-Key": crypto.randomUUID() }, body: method === "GET" ? undefined : JSON.stringify({ currentStep: crypto.randomUUID() }) });
    const sides = {
      async direct() {
        await meta();
        const { headers, body } = parts();
        const response = await fetch(origin + path, { method, body, headers: { ...headers, ...signIn } });
        await response.text();
        if (method !== "GET") await meta();
        return { ok: response.ok, etag: response.headers.get("etag") };
      },
      async bridged() {
        const { headers, body } = parts();
        const args = { method, path, bodyJson: body, requestHeadersJson: JSON.stringify(headers) };
        const { text } = await ctx.tools.get("rabiroute_manager_api").execute(args, { agent: ctx.agents.get(sessionId) });
        return JSON.parse(text);
      },
    };
    const times = { direct: [], bridged: [] };
    for (let round = 0; round < rounds; round += 1) {
      for (const [side, call] of Object.entries(sides)) {
        const started = performance.now();
        const result = await call();
        times[side].push(performance.now() - started);
        if (!result.ok) throw new Error(JSON.stringify(result));
        etag = result.etag;
      }
    }
    return Response.json(times);
  }

  // The median, in KB. A round in which the collector ran does not count.
  async function heapForRecap(request) {
    const { url, sessionId, signIn } = await request.json();
    const grown = [];
    while (grown.length < 15) {
      const before = process.memoryUsage().heapUsed;
      await (await fetch(`${url}?${new URLSearchParams({ sessionId, action: "generate" })}`, { method: "POST", headers: { Origin: new URL(url).origin, ...signIn } })).json();
      const growth = process.memoryUsage().heapUsed - before;
      if (growth > 0) grown.push(growth / 1024);
    }
    return Response.json(grown.sort((a, b) => a - b)[7]);
  }

  for (const [path, fetch] of [["/api/heap", heapForRecap], ["/api/history", addHistory], ["/api/late-tool", addTool], ["/api/time-tool", timeTool]]) {
    ctx.connection.fetch.register({ path, methods: ["POST"], requestBody: "buffered", fetch });
  }
}
