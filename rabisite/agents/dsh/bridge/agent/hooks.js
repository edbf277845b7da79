// Forwards a session's entry, prompts, tool calls and stops, and applies the answer.
// No failure here fails a turn, unless the session requires its persona.
import { promptTextOf } from "../host/entries.js";

const TEXT_LIMIT = 256 * 1024; // More would never reach the Manager.
const UNCONFIRMED = "This session requires its persona, and rabisite did not answer.";

const textOf = (content) => (content ?? []).filter((block) => block.type === "text").map((block) => block.text).join("");
const note = (text) => ({ id: crypto.randomUUID(), role: "user", content: [{ type: "text", text }], source: { kind: "rabisite-bridge", form: "notice", summary: "Rabi" } });
const cut = (_key, value) => (typeof value === "string" && value.length > TEXT_LIMIT ? value.slice(0, TEXT_LIMIT / 2) + value.slice(-TEXT_LIMIT / 2) : value);

export function forwardHooks(ctx, { link, boards, policy }) {
  const states = new WeakMap();
  const stateOf = (session) => states.get(session) ?? states.set(session, { turn: 0, source: "resume", early: new Map() }).get(session);

  async function ask(name, data, signal) {
    try {
      return link.isStalled ? undefined : await link.call(name, data, { signal, timeoutMs: policy().hookMs });
    } catch {
      return undefined;
    }
  }

  async function hook(eventName, { id, session }, details, signal) {
    const demand = boards.get("required", id);
    if (!demand && !policy().hooks.includes(eventName)) return { isUnheard: true };
    // A subagent's turns are its parent's work. Only its tool calls are the Manager's business.
    if (session.header.origin === "subagent" && !eventName.endsWith("ToolUse")) return {};
    const event = { eventName, sessionId: id, cwd: session.header.cwd, turn: stateOf(session).turn };
    const effect = await ask("hook", { ...event, details: JSON.parse(JSON.stringify(details, cut)) }, signal);
    if (effect || !demand) return effect ?? { isUnheard: !link.isConnected };
    return { isUnheard: true, denial: UNCONFIRMED, [demand.mayTalk ? "offline" : "halt"]: UNCONFIRMED };
  }

  const aboutTool = (exec) => ({ toolName: exec.name, toolInput: exec.arguments, toolUseId: exec.callId });

  ctx.on("agent/created", ({ agent, source }) => void (stateOf(agent.session).source = source));
  ctx.on("session/event", (session, { type, data }) => {
    if (type === "turn/start") Object.assign(stateOf(session), { turn: data.turn, reply: "", isContinued: false, early: new Map() });
    if (type === "assistant/message" && !data.interrupted) stateOf(session).reply = textOf(data.message.content) || stateOf(session).reply;
  });

  ctx.on("agent/pre-step", async ({ agent, messages, signal }, next) => {
    const state = stateOf(agent.session);
    // Hooks' own notes have another kind, so they never come back as a prompt.
    const prompt = messages.filter((each) => each.source?.kind === "user").map(promptTextOf).join("\n").trim();
    const effects = [];
    if (!state.hasEntered && messages.length) {
      effects.push(await hook("SessionStart", agent, { source: state.source }, signal));
      state.hasEntered = !effects[0].isUnheard;
    }
    if (prompt) effects.push(await hook("UserPromptSubmit", agent, { prompt }, signal));
    const { halt, offline } = Object.assign({}, ...effects);
    if (halt && !signal.aborted) throw new Error(halt);
    const decision = await next();
    const context = [!state.isOffline && offline, ...effects.map((each) => each.context)].filter(Boolean).join("\n\n");
    if (effects.length) state.isOffline = Boolean(offline);
    return context && decision.kind !== "reject" ? { ...decision, messages: [...decision.messages, note(context)] } : decision;
  });

  ctx.on("tools/pre-execute", async (exec, next) => {
    if (!exec.agent) return next();
    const attempt = { sessionId: exec.agent.id, toolName: exec.name, command: exec.name === "str_replace_editor" ? String(exec.arguments?.command) : "" };
    const objection = policy().hasGate && !exec.name.startsWith("rabiroute_") && (await ask("gate", attempt, exec.signal));
    const { denial, context } = objection ? { denial: objection } : await hook("PreToolUse", exec.agent, aboutTool(exec), exec.signal);
    if (denial) return { kind: "deny", reason: denial };
    if (context) stateOf(exec.agent.session).early.set(exec.callId, context); // The host takes context only with the result.
    return next();
  });

  ctx.on("tools/post-execute", async (exec, result, next) => {
    if (!exec.agent) return next();
    const toolResponse = { isError: Boolean(result.isError), content: textOf(result.content) };
    const { context } = await hook("PostToolUse", exec.agent, { ...aboutTool(exec), toolResponse }, exec.signal);
    const notes = [stateOf(exec.agent.session).early.get(exec.callId), context].filter(Boolean).map(note);
    const decision = await next();
    return notes.length ? { ...decision, additionalContexts: [...(decision.additionalContexts ?? []), ...notes] } : decision;
  });

  ctx.on("agent/turn-stopping", async ({ agent, signal }) => {
    const state = stateOf(agent.session);
    const { continuation } = await hook("Stop", agent, { stopHookActive: Boolean(state.isContinued), lastAssistantMessage: state.reply ?? "" }, signal);
    if (!continuation || signal.aborted) return;
    state.isContinued = true;
    agent.steer(note(continuation));
  });
}
