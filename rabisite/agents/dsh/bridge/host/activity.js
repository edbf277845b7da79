// Reports what each session is doing: its open calls, its subagents and jobs, and its last sign of life.
// None of that outlives the host's process, so it is kept in memory. `activity.py` reads it.
import { argumentsIn } from "./entries.js";

const GATHER_MS = 1000;
const SIGN_MS = 30_000; // A sign of life is reported no more often.
const LIMIT = 50; // of each kind
const ARGUMENTS_LIMIT = 20;
const SHOWN_EVENTS = new Set(["turn/start", "turn/end", "tool/call", "tool/result", "job/registered", "job/settled", "subagent/catalog"]);

// A subject is a text or a list of words. Whatever is nested could make a frame too large.
function plainArguments(given) {
  const json = typeof given === "string" ? given : JSON.stringify(given);
  const isPlain = (value) => [value].flat().every((each) => typeof each === "string");
  return Object.fromEntries(Object.entries(argumentsIn(json)).filter(([, value]) => isPlain(value)).slice(0, ARGUMENTS_LIMIT));
}

export function reportActivity(ctx, link) {
  const states = new Map(); // the id of a loaded session or subagent → what `stateOf` makes
  const labels = new Map(); // of subagents
  const changed = new Set();
  let timer = null;

  function stateOf(id) {
    if (!states.has(id)) states.set(id, { calls: new Map(), beganAt: 0, heardAt: 0, toldAt: 0, output: 0 });
    return states.get(id);
  }

  // The user's own session, which is this one unless it is a subagent's.
  function topOf(session) {
    const { origin, parentSession } = session.header;
    if (origin !== "subagent") return session.id;
    const parent = ctx.sessions.get(parentSession);
    return parent ? topOf(parent) : parentSession;
  }

  const isRunning = (agent) => agent?.status === "running";
  const familyOf = (id) => ctx.agents.list().filter(({ session }) => topOf(session) === id);
  const jobsOf = ({ id }) => (ctx.get("jobs")?.list(id) ?? []).filter((job) => job.owner === id && !job.finishedAt);
  const callsOf = ({ id }) => [...stateOf(id).calls.values()];

  // A command is a job even while its call waits for it.
  const isAwaited = (job, calls) => calls.some((call) => call.job === job.id || call.arguments.job_id === job.id);

  function describe(id) {
    const family = familyOf(id);
    const calls = family.filter(isRunning).flatMap(callsOf);
    const jobs = family.flatMap(jobsOf).filter((job) => job.kind !== "subagent");
    const asCall = (job) => ({ tool: job.kind, arguments: plainArguments({ command: job.label }), since: job.startedAt });
    const subagents = family.filter((each) => each.id !== id && isRunning(each)).map((each) => {
      return { tool: "subagent", arguments: plainArguments({ description: labels.get(each.id) }), since: stateOf(each.id).beganAt };
    });
    const shown = calls.map(({ tool, arguments: given, since }) => {
      const polled = jobs.find((job) => job.id === given.job_id);
      return polled ? { ...asCall(polled), tool } : { tool, arguments: given, since };
    });
    const state = stateOf(id);
    state.toldAt = state.heardAt;
    return {
      id,
      calls: shown.slice(0, LIMIT),
      subagents: subagents.slice(0, LIMIT),
      background: jobs.filter((job) => !isAwaited(job, calls)).map(asCall).slice(0, LIMIT),
      heardAt: isRunning(ctx.agents.get(id)) ? state.heardAt : 0,
    };
  }

  function harmless(work) {
    try {
      work();
    } catch (error) {
      console.warn(`rabisite-bridge: ${error.message}`);
    }
  }

  function flush() {
    const ids = [...changed];
    timer = null;
    changed.clear();
    for (const id of ids) {
      link.tell("activity", { reports: [describe(id)] });
      if (!ctx.sessions.get(id)) states.delete(id);
    }
  }

  function touch(id) {
    changed.add(id);
    timer ??= setTimeout(() => harmless(flush), GATHER_MS).unref();
  }

  function hear(id) {
    const state = stateOf(id);
    state.heardAt = Date.now();
    if (state.heardAt - state.toldAt >= SIGN_MS) touch(id);
  }

  function note(session, { type, data, time }) {
    const state = stateOf(session.id);
    if (type === "turn/start") state.beganAt = time;
    if (type === "turn/start" || type === "turn/end") state.calls.clear();
    if (type === "tool/call") state.calls.set(data.callId, { tool: data.name, arguments: plainArguments(data.arguments), since: time });
    if (type === "tool/result") state.calls.delete(data.message?.toolCallId);
    if (type === "subagent/catalog") labels.set(data.childId, data.label);
    const starter = type === "job/registered" && state.calls.get(data.toolCall?.rootCallId);
    if (starter) starter.job = data.jobId;
    hear(topOf(session));
    touch(topOf(session));
  }

  // No event of a session says that a command has printed something.
  function lookAtOutput() {
    for (const agent of ctx.agents.list().filter(isRunning)) {
      const state = stateOf(agent.id);
      const awaited = jobsOf(agent).filter((job) => isAwaited(job, callsOf(agent)));
      const output = awaited.reduce((sum, job) => sum + (job.output?.total ?? 0), 0);
      if (output && output !== state.output) hear(topOf(agent.session));
      state.output = output;
    }
  }

  ctx.on("session/event", (session, event) => void (SHOWN_EVENTS.has(event.type) && harmless(() => note(session, event))));
  ctx.on("agent/assistant-stream", ({ agent }) => hear(topOf(agent.session)));
  ctx.on("agent/status", ({ agent }) => touch(topOf(agent.session)));
  ctx.on("session/disposed", (session) => {
    states.delete(session.id);
    touch(topOf(session));
  });
  ctx.effect(() => {
    const looking = setInterval(() => harmless(lookAtOutput), SIGN_MS).unref();
    return () => [looking, timer].forEach(clearTimeout);
  });

  return {
    // The time for which a call has waited for the user is not running time.
    noteRequest(session) {
      for (const call of callsOf(session)) call.since = Date.now();
      hear(topOf(session));
      touch(topOf(session));
    },

    // After the sessions themselves, since rabisite keeps this in their rows.
    reportAll() {
      const ids = new Set(ctx.agents.list().map(({ session }) => topOf(session)));
      const hasWork = ({ heardAt, subagents, background }) => heardAt || subagents.length || background.length;
      harmless(() => link.tell("activity", { reports: [...ids].map(describe).filter(hasWork), whole: true }));
    },
  };
}
