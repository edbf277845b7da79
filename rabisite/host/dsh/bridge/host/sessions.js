// Reports every session to rabisite, and after a break only those that changed meanwhile.
import { LinkError } from "./link.js";
import { hasResources } from "./resources.js";
import { isSummary, isTyped } from "./entries.js";

const GATHER_MS = 150;
const BATCH = 200;
const VALUES = ["title", "sessionListMetadata", "sessionStats", "userQuestions", "rabisite"];
const SHOWN_EVENTS = new Set([
  "turn/start", "turn/end", "user/message", "assistant/message", "tool/result", "session/title", "compaction/summary",
  "agent/inbox/spliced", "assistant/attempt", // These show nothing, but can change where a prompt is.
]);

const asItIs = { parse: (value) => value };

// The host folds this over each log and stores the result, so no history is read to learn it.
const TURNS = {
  key: "rabisite",
  stateVersion: 2,
  stateSchema: asItIs,
  init: () => ({ turns: 0, isOpen: false, ending: null, resourceSeq: -1, typedSeqs: [], summarySeq: -1 }),
  apply(state, event) {
    const { type, data, time, seq } = event;
    if (hasResources(event)) state = { ...state, resourceSeq: seq };
    if (isTyped(event)) return { ...state, typedSeqs: [...state.typedSeqs.slice(-2), seq] };
    if (isSummary(event)) return { ...state, summarySeq: seq };
    if (type === "turn/start") return { ...state, isOpen: true };
    if (type !== "turn/end") return state;
    const kind = data.reason?.kind ?? "";
    return { ...state, turns: state.turns + (kind === "completed"), isOpen: false, ending: { kind, seq, at: time, code: String(data.reason?.error?.code ?? "") } };
  },
  wire: { viewSchema: asItIs, view: (state) => state },
};

const wanted = (values) => Object.fromEntries(VALUES.map((key) => [key, values[key]]));
const isDelegate = (header) => header.origin === "subagent";

export function reportSessions(ctx, link) {
  const stored = new Map(); // id → what the host's list says, for a session that is not loaded
  const reports = new Map(); // id → { report, text, revision }
  const asking = new Map(); // id → when each open question was asked
  const changed = new Set();
  let revision = 0;
  let timer = null;
  let listing = null;
  let isFollowed = false;

  function describe(id, archived) {
    const live = ctx.sessions.get(id);
    if (live) stored.set(id, { cwd: live.header.cwd, createdAt: live.header.createdAt, ...ctx.sessionProjections.snapshot(live, VALUES) });
    if (!stored.has(id)) return null;
    const { cwd, createdAt, asOfSeq, values } = stored.get(id);
    const { turns, isOpen, ending, resourceSeq } = values.rabisite ?? { turns: values.sessionStats?.turns };
    const running = ctx.agents.get(id)?.status === "running";
    const updatedAt = Math.max(values.sessionListMetadata?.lastPromptAt ?? createdAt ?? 0, ending?.at ?? 0);
    const isAsked = live && values.userQuestions?.active?.length;
    return {
      id,
      cwd,
      title: values.title ?? "",
      running,
      archived: archived.has(id),
      blank: values.sessionListMetadata?.blank ?? false,
      askedAt: asking.get(id)?.[0] ?? (isAsked ? updatedAt : 0),
      turns,
      // A turn that is open in a session that is not loaded was cut off by a crash.
      ending: isOpen && !live ? { kind: "interrupted", at: updatedAt } : ending,
      seq: asOfSeq,
      resourceSeq,
      updatedAt,
    };
  }

  function send(rows, whole = false) {
    for (let start = 0; start < rows.length - BATCH; start += BATCH) link.tell("sessions", { reports: rows.slice(start, start + BATCH) });
    const last = rows.slice(Math.max(0, Math.ceil(rows.length / BATCH) - 1) * BATCH);
    link.tell("sessions", { reports: last, cursor: revision, whole });
  }

  function flush() {
    clearTimeout(timer);
    timer = null;
    const archived = new Set(ctx.workspaceRegistry.archivedSessionIds);
    const fresh = [];
    for (const id of changed) {
      const report = describe(id, archived);
      const text = JSON.stringify(report);
      if (!report || text === reports.get(id)?.text) continue;
      reports.set(id, { report, text, revision: ++revision });
      fresh.push(report);
    }
    changed.clear();
    if (isFollowed && fresh.length) send(fresh);
  }

  function touch(session) {
    if (isDelegate(session.header)) return;
    changed.add(session.id);
    timer ??= setTimeout(() => {
      try {
        flush();
      } catch (error) {
        console.warn(`rabisite-bridge: ${error.message}`);
      }
    }, GATHER_MS).unref();
  }

  async function list() {
    const { items } = await ctx.sessionController.list({}, AbortSignal.timeout(120_000));
    for (const { sessionId, cwd, updatedAt, projections } of items.filter((item) => !isDelegate(item))) {
      const values = wanted(projections?.values ?? {});
      if (!stored.has(sessionId)) stored.set(sessionId, { cwd, createdAt: updatedAt, asOfSeq: projections?.asOfSeq, values });
      changed.add(sessionId);
    }
  }

  // The host is listed once. Its events keep the list current, also while rabisite is away.
  const listed = () => (listing ??= list().catch((error) => {
    listing = null;
    throw error;
  }));

  async function reread(sessionId) {
    if (!stored.has(sessionId)) return;
    const found = await ctx.sessionController.projections({ sessionId }, AbortSignal.timeout(30_000)).catch(() => null);
    if (found) stored.set(sessionId, { ...stored.get(sessionId), asOfSeq: found.asOfSeq, values: wanted(found.values) });
    changed.add(sessionId);
  }

  async function whileAsked({ agent }, next) {
    if (!agent) return next();
    const since = Date.now();
    asking.set(agent.id, [...(asking.get(agent.id) ?? []), since]);
    touch(agent.session);
    try {
      return await next();
    } finally {
      const open = asking.get(agent.id);
      open.splice(open.indexOf(since), 1);
      if (!open.length) asking.delete(agent.id);
      touch(agent.session);
    }
  }

  // Report a session now, and give its id. The report reaches rabisite ahead of any answer.
  async function report(id) {
    await listed();
    const live = ctx.sessions.get(id);
    if (live ? isDelegate(live.header) : !stored.has(id)) throw new LinkError("session/not-found", "There is no such session.");
    if (!live && !stored.get(id).values.rabisite) await reread(id); // It is older than the bridge.
    changed.add(id);
    flush();
    return id;
  }

  ctx.sessionProjections.register(TURNS);
  ctx.on("session/created", touch);
  ctx.on("session/event", (session, { type }) => void (SHOWN_EVENTS.has(type) && touch(session)));
  ctx.on("agent/status", ({ agent }) => touch(agent.session));
  ctx.on("user-questions/request", whileAsked, { prepend: true });
  ctx.on("approval/request", whileAsked, { prepend: true });
  ctx.on("domain/changed", ({ domain }) => {
    if (domain !== "workspace") return;
    // The registry takes the new state over only after this event.
    setImmediate(() => {
      const archived = new Set(ctx.workspaceRegistry.archivedSessionIds);
      for (const [id, { report }] of reports) if (report.archived !== archived.has(id)) touch({ id, header: {} });
    });
  });
  ctx.effect(() => () => clearTimeout(timer));

  let greetings = 0;
  link.on("state", () => (isFollowed = false));
  link.on("welcome", async ({ since, unsure }) => {
    const greeting = ++greetings;
    await listed();
    for (const id of unsure) await reread(id);
    if (greeting !== greetings) return;
    flush();
    send([...reports.values()].filter((each) => each.revision > since).map((each) => each.report), since === 0);
    isFollowed = true;
  });
  link.answer("session", ({ sessionId }) => report(sessionId));
  link.answer("rename", async ({ sessionId, title }) => {
    await ctx.sessionController.rename({ sessionId, title });
    return report(sessionId);
  });
  link.answer("create", async ({ cwd, title }) => {
    const workspace = await ctx.workspaceRegistry.resolveByPath(cwd).catch(() => undefined);
    const { sessionId } = await ctx.sessionController.create(workspace ? { workspaceId: workspace.id } : { cwd });
    if (title) await ctx.sessionController.rename({ sessionId, title });
    return report(sessionId);
  });
  return { report };
}
