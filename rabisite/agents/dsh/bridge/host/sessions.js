// Reports every session to rabisite, and after a break only those that changed meanwhile.
import { LinkError } from "./link.js";
import { hasResources } from "./resources.js";
import { isSummary, isTyped, tailOf, textOf } from "./entries.js";
import { shareRequests } from "./requests.js";

const GATHER_MS = 150;
const BATCH = 200;
const BATCH_CHARACTERS = 1_000_000; // Each may take three of a frame's bytes.
const LAST_WORDS_LIMIT = 4001; // One more than rabisite keeps, so that it marks the cut.
const VALUES = ["title", "sessionListMetadata", "sessionStats", "contextPressure", "userQuestions", "rabisite", "rabisiteWork", "rabisiteTitle"];
const SHOWN_EVENTS = new Set([
  "turn/start", "turn/end", "user/message", "assistant/message", "tool/result", "session/title", "compaction/summary", "todo/write",
  "command/run", "command/done",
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

// The host's own list of to-dos is emptied by every new turn, although they are still open.
const WORK = {
  key: "rabisiteWork",
  stateVersion: 1,
  stateSchema: asItIs,
  init: () => ({ todos: [], lastWords: "" }),
  apply(state, { type, data }) {
    if (type === "todo/write") return { ...state, todos: data.todos };
    if (type === "turn/start") return { ...state, lastWords: "" };
    const text = type === "assistant/message" && textOf(data.message.content);
    return text ? { ...state, lastWords: tailOf(text, Math.min(text.length, LAST_WORDS_LIMIT)) } : state;
  },
  wire: { viewSchema: asItIs, view: (state) => state },
};

// Whether someone gave the session its title. The host takes any other from the conversation.
const TITLE = {
  key: "rabisiteTitle",
  stateVersion: 1,
  stateSchema: asItIs,
  init: () => ({ isNamed: false }),
  apply: (state, { type, data }) => (type === "session/title" ? { isNamed: data.source?.kind === "user" } : state),
  wire: { viewSchema: asItIs, view: (state) => state },
};

const wanted = (values) => Object.fromEntries(VALUES.map((key) => [key, values[key]]));
// It is whole, so that a report changes only when the page would.
const percentOf = (pressure) => (pressure?.contextWindow && pressure.projectedTokens >= 0 ? Math.min(100, Math.floor((100 * pressure.projectedTokens) / pressure.contextWindow)) : undefined);
const isDelegate = (header) => header.origin === "subagent";

export function reportSessions(ctx, link, activity) {
  const stored = new Map(); // id → what the host's list says, for a session that is not loaded
  const reports = new Map(); // id → { report, text, revision }
  const requests = shareRequests(ctx, link, (session) => {
    touch(session);
    activity.noteRequest(session);
  });
  const changed = new Set();
  let revision = 0;
  let timer = null;
  let listing = null;
  let isFollowed = false;

  function describe(id, archived) {
    const live = ctx.sessions.get(id);
    if (live) stored.set(id, { cwd: live.header.cwd, createdAt: live.header.createdAt, forkedFrom: live.header.parentSession, ...ctx.sessionProjections.snapshot(live, VALUES) });
    if (!stored.has(id)) return null;
    const { cwd, createdAt, forkedFrom, asOfSeq, values } = stored.get(id);
    const { turns, isOpen, ending, resourceSeq } = values.rabisite ?? { turns: values.sessionStats?.turns };
    const running = ctx.agents.get(id)?.status === "running";
    const updatedAt = Math.max(values.sessionListMetadata?.lastPromptAt ?? createdAt ?? 0, ending?.at ?? 0);
    const isAsked = live && values.userQuestions?.active?.length;
    const asked = requests.of(id);
    return {
      id,
      cwd,
      title: values.title ?? "",
      named: values.rabisiteTitle?.isNamed,
      running,
      archived: archived.has(id),
      blank: values.sessionListMetadata?.blank ?? false,
      askedAt: asked[0]?.since ?? (isAsked ? updatedAt : 0),
      turns,
      // A turn that is open in a session that is not loaded was cut off by a crash.
      ending: isOpen && !live ? { kind: "interrupted", at: updatedAt } : ending,
      seq: asOfSeq,
      resourceSeq,
      updatedAt,
      forkedFrom,
      todos: values.rabisiteWork?.todos,
      lastWords: running ? "" : values.rabisiteWork?.lastWords,
      contextPercent: percentOf(values.contextPressure),
      requests: asked.map((each) => each.report),
    };
  }

  function send(rows, whole = false) {
    let batch = [];
    let size = 0;
    for (const row of rows) {
      const length = reports.get(row.id).text.length;
      if (batch.length === BATCH || (batch.length && size + length > BATCH_CHARACTERS)) {
        link.tell("sessions", { reports: batch });
        [batch, size] = [[], 0];
      }
      batch.push(row);
      size += length;
    }
    link.tell("sessions", { reports: batch, cursor: revision, whole });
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
    for (const { sessionId, cwd, updatedAt, parentSessionId, projections } of items.filter((item) => !isDelegate(item))) {
      const values = wanted(projections?.values ?? {});
      if (!stored.has(sessionId)) stored.set(sessionId, { cwd, createdAt: updatedAt, forkedFrom: parentSessionId, asOfSeq: projections?.asOfSeq, values });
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

  // Returns whether rabisite was told. It is not while it is away, and never of a subagent.
  function reportAtOnce(session) {
    if (!isFollowed || isDelegate(session.header)) return false;
    changed.add(session.id);
    flush();
    return true;
  }

  ctx.sessionProjections.register(TURNS);
  ctx.sessionProjections.register(WORK);
  ctx.sessionProjections.register(TITLE);
  ctx.on("session/created", touch);
  ctx.on("session/event", (session, { type }) => void (SHOWN_EVENTS.has(type) && touch(session)));
  ctx.on("agent/status", ({ agent }) => touch(agent.session));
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
    activity.reportAll();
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
  return { report, reportAtOnce };
}
