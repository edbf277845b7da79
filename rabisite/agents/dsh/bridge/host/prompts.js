// Queuing a prompt so that it survives a crash, finding out what became of it, and running one that was left waiting.
import { withHeadline } from "./entries.js";
import { LinkError } from "./link.js";
import { placeOf, PromptLog } from "./places.js";
import { stopper } from "./stopping.js";

const GONE = ["cancelled", "removed"];
const RUNNABLE = ["stopped", "unanswered"];

// Only a message starts a turn. The host replaces one of this kind by its own context, so the model never reads it.
const wakeUp = () => ({
  id: crypto.randomUUID(),
  role: "user",
  content: [{ type: "text", text: "Continue." }],
  source: { kind: "runtime-context" },
});

function isWorking(agent) {
  if (agent?.status === "running") return true;
  // An agent that is compacting calls itself idle, but takes up a new prompt afterwards.
  return agent?.phase?.kind === "maintenance" && agent.phase.wakeRequested;
}

export function answerPrompts(ctx, link, { sessions, cancellations, language, commands }) {
  const logs = new WeakMap(); // loaded session → its PromptLog
  const stop = stopper(ctx);

  // The host drops a repeated id only once it has taken the first, and a trace must not overtake its prompt.
  const turns = new Map();
  const inTurn = (work) => (asked) => {
    const mine = (turns.get(asked.sessionId) ?? Promise.resolve()).then(() => work(asked));
    const over = mine.catch(() => {}).then(() => turns.get(asked.sessionId) === over && turns.delete(asked.sessionId));
    turns.set(asked.sessionId, over);
    return mine;
  };

  function readLoaded(session) {
    if (!logs.has(session)) logs.set(session, new PromptLog());
    return logs.get(session).read(session.seq, (seq) => session.eventAt(seq));
  }

  // The log and the agent's status are read with no pause between them, so they describe the same instant.
  function locateIn(log, sessionId, promptId) {
    const prompt = log.find(promptId);
    const place = placeOf(prompt, {
      isWorking: isWorking(ctx.agents.get(sessionId)),
      isByHost: (splice) => cancellations.has(sessionId, splice),
    });
    return { prompt, place };
  }

  async function locate(sessionId, promptId) {
    if (!ctx.sessions.get(sessionId)) {
      const { events } = await ctx.sessionController.inspect(sessionId);
      // The session may have been loaded during the read.
      if (!ctx.sessions.get(sessionId)) {
        const log = new PromptLog().read(events.length, (seq) => events[seq]);
        return locateIn(log, sessionId, promptId);
      }
    }
    const session = ctx.sessions.get(sessionId);
    const found = locateIn(readLoaded(session), sessionId, promptId);
    // A crash would undo an unsaved removal, and the model would then get both this prompt and its replacement.
    if (GONE.includes(found.place)) await ctx.sessions.flush(session);
    return found;
  }

  // The host would accept a prompt for an archived session, and then end the turn unseen.
  function refuseArchived(sessionId) {
    if (ctx.workspaceRegistry.archivedSessionIds.includes(sessionId)) throw new LinkError("archived", "The session is archived.");
  }

  async function save(sessionId) {
    try {
      await ctx.sessions.flush(ctx.sessions.get(sessionId));
      await sessions.report(sessionId);
    } catch (error) {
      throw new LinkError("unsaved", error.message);
    }
  }

  // Returns whether the pictures went along. The host refuses them for a model that cannot see, and the words still count.
  async function queue(request, pictures) {
    const send = (more) => ctx.sessionController.prompt({ ...request, content: [...request.content, ...more] }, AbortSignal.timeout(60_000));
    try {
      await send(pictures.map((picture) => ({ type: "image", ...picture })));
      return pictures.length > 0;
    } catch (error) {
      if (!pictures.length || error.code !== "session/attachment-invalid") throw error;
      await send([]);
      return false;
    }
  }

  async function deliver({ sessionId, promptId, text, headline, ifIdle, pictures = [] }, mode) {
    refuseArchived(sessionId);
    if (ifIdle && ctx.agents.get(sessionId)?.status === "running") throw new LinkError("busy", "The session is busy.");
    const line = headline && (headline[language.current] || headline.en);
    const request = { requestId: promptId, sessionId, mode, content: withHeadline(text, line) };
    const hasPictures = await queue(request, pictures);
    await save(sessionId);
    return hasPictures ? "with pictures" : true;
  }

  link.answer("prompt", inTurn((asked) => deliver(asked, "queue")));
  link.answer("steer", inTurn((asked) => deliver(asked, "steer")));

  link.answer("command", inTurn(async (asked) => {
    refuseArchived(asked.sessionId);
    // The host finds a skill by its name in a prompt.
    if (await commands.isSkill(asked)) return deliver(asked, "queue");
    await commands.run(asked);
    return true;
  }));

  // A prompt that was still being taken would otherwise start the next turn.
  link.answer("stop", inTurn(async ({ sessionId }) => {
    await stop(sessionId);
    return sessions.report(sessionId);
  }));

  link.answer("recall", inTurn(async ({ sessionId, promptId }) => {
    const { prompt } = await locate(sessionId, promptId);
    if (prompt?.stage !== "inbox") return false;
    await ctx.sessionController.updateQueue({ sessionId, itemId: prompt.latest.id, action: { kind: "remove" } });
    await save(sessionId);
    return true;
  }));

  link.answer("trace", inTurn(async ({ sessionId, promptId }) => {
    const { prompt, place } = await locate(sessionId, promptId);
    const arrived = place !== "absent" && !GONE.includes(place);
    return { ending: arrived ? prompt.ending : "", place };
  }));

  link.answer("run", inTurn(async ({ sessionId, promptId }) => {
    const before = await locate(sessionId, promptId);
    if (!RUNNABLE.includes(before.place)) return true;
    refuseArchived(sessionId);
    const { agent, error } = await ctx.sessionController.resolveAgent(sessionId);
    if (error) throw error;
    // The user may have acted while the session was loading.
    const { prompt, place } = locateIn(readLoaded(agent.session), sessionId, promptId);
    if (!RUNNABLE.includes(place)) return true;
    if (prompt.stage === "dropped") agent.followup(prompt.latest);
    else agent.steer(wakeUp());
    await save(sessionId);
    return true;
  }));
}
