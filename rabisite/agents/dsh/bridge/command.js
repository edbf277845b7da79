// All that the bridge does in another profile than web: the command /recap. recap/other_profiles.py is its other half.
import { isSummary, isTyped } from "./host/entries.js";
import { excerptOf } from "./host/excerpts.js";
import { Language } from "./host/language.js";
import { readText } from "./host/link.js";
import { askModel } from "./host/models.js";
import { askForProof } from "./host/proof.js";

const MESSAGES = 200;
const ROOM = 100_000; // characters; rabisite cuts further, by its settings

export const name = "rabisite-recap";
export const inject = ["commands"];

function logOf(session) {
  const log = { length: session.seq, at: (seq) => session.eventAt(seq), typedSeqs: [], summarySeq: -1 };
  for (let seq = 0; seq < log.length; seq += 1) {
    const event = log.at(seq);
    if (isTyped(event)) log.typedSeqs = [...log.typedSeqs.slice(-2), seq];
    if (isSummary(event)) log.summarySeq = seq;
    const { provider, model } = (event.type === "assistant/message" && event.data.message.source) || {};
    if (provider && model) log.route = { provider, model };
  }
  return log;
}

export function apply(ctx, config) {
  const language = new Language(ctx);

  async function post(call, signal) {
    const down = { text: `rabisite is not running. Start it with: ${config.serve}` };
    try {
      const [address, token] = [readText(config.addressFile), readText(config.tokenFile)];
      if ((await askForProof(address, token)) !== "known") return down;
      const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
      const response = await fetch(`${address}/agent/recap`, { method: "POST", headers, body: JSON.stringify(call), signal });
      return response.ok ? await response.json() : { text: `rabisite refused this (HTTP ${response.status}).` };
    } catch {
      return down;
    }
  }

  async function handler({ agent, signal }) {
    const call = { sessionId: agent.id, excerpt: excerptOf(logOf(agent.session), MESSAGES, ROOM), answers: [], language: language.current };
    let result = await post(call, signal);
    try {
      while (result.modelCall) {
        call.answers.push(await askModel(ctx, result.modelCall, AbortSignal.any([signal, AbortSignal.timeout(result.timeoutMs)])));
        result = await post(call, signal);
      }
    } catch (error) {
      result = { text: error.message };
    }
    return { kind: result.ok ? "success" : "error", text: result.text };
  }

  ctx.effect(() => ctx.commands.register({ name: "recap", description: "Recap this session", handler }));
}
