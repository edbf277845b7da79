// Where each prompt of a session is, according to its log.
import { promptTextOf, textOf } from "./entries.js";

const OUTPUT_RECORDS = ["text-chunks", "reasoning-chunks", "tool-call-chunks"];

// The host also logs an attempt for a request that was refused, so an attempt counts only with output in it.
function isModelResponse({ type, data }) {
  if (type === "assistant/message") return true;
  return type === "assistant/attempt" && data.stream.some((record) => OUTPUT_RECORDS.includes(record.type));
}

// Reads each event once, so that asking again costs only what was logged meanwhile.
export class PromptLog {
  #length = 0;
  #prompts = new Map();
  // A splice names what it removes only by position, so the host's two lists are replayed here.
  #inbox = { "next-turn": [], "next-step": [] };
  #thisTurn = new Set();
  #unanswered = new Set();

  read(length, eventAt) {
    while (this.#length < length) {
      this.#apply(eventAt(this.#length));
      this.#length += 1;
    }
    return this;
  }

  // A prompt's `stage` is one of:
  //   inbox      it waits;
  //   discarded  the splice `discardedBy` took it out of the inbox;
  //   claimed    a turn took it, and has not logged it yet;
  //   dropped    that turn ended first, for `dropReason`;
  //   logged     it is part of the conversation;
  //   answered   the model has responded since.
  find(promptId) {
    return this.#prompts.get(promptId);
  }

  #apply(event) {
    if (event.type === "agent/inbox/spliced") this.#splice(event);
    else if (event.type === "user/message") this.#log(event.data);
    else if (event.type === "turn/end") this.#endTurn(event.data.reason);
    else if (isModelResponse(event)) this.#answer();
  }

  #splice(event) {
    const { target, start, removedCount = 0, inserted, outcome } = event.data;
    for (const message of this.#inbox[target].splice(start, removedCount, ...inserted)) {
      const prompt = this.#track(message);
      if (!prompt) continue;
      if (outcome === "canceled") {
        prompt.stage = "discarded";
        prompt.discardedBy = event;
      } else {
        prompt.stage = "claimed";
        this.#thisTurn.add(prompt);
      }
    }
    // Editing and steering both discard a message and insert it again under the same id.
    for (const message of inserted) {
      const prompt = this.#track(message);
      if (prompt) prompt.stage = "inbox";
    }
  }

  #log(message) {
    const prompt = this.#track(message);
    if (!prompt) return;
    prompt.stage = "logged";
    this.#thisTurn.add(prompt);
    this.#unanswered.add(prompt);
  }

  #answer() {
    for (const prompt of this.#unanswered) prompt.stage = "answered";
    this.#unanswered.clear();
  }

  #endTurn(reason) {
    for (const prompt of this.#thisTurn) {
      if (prompt.stage === "claimed") {
        prompt.stage = "dropped";
        prompt.dropReason = reason;
      } else if (isLogged(prompt)) {
        prompt.ending = reason?.kind ?? "";
      }
    }
    this.#thisTurn.clear();
  }

  // Gives the prompt that this message is the latest form of. Nothing replaces one that is in the conversation.
  #track(message) {
    const promptId = message.source?.rpcId;
    if (!promptId) return null;
    let prompt = this.#prompts.get(promptId);
    if (prompt && isLogged(prompt)) return null;
    if (prompt?.sent.id !== message.id) {
      prompt = { sent: message, ending: "" };
      this.#prompts.set(promptId, prompt);
    }
    prompt.latest = message;
    return prompt;
  }
}

const isLogged = (prompt) => prompt.stage === "logged" || prompt.stage === "answered";

function isIntact({ sent, latest }) {
  return textOf(latest.content).includes(promptTextOf(sent).trim());
}

// `isWorking` says that the agent will go on by itself. `isByHost` tells whether a splice was the host's own doing.
export function placeOf(prompt, { isWorking, isByHost }) {
  if (!prompt) return "absent";
  if (!isIntact(prompt)) return "removed";
  switch (prompt.stage) {
    case "answered":
      return "model";
    case "logged":
      return isWorking ? "conversation" : "unanswered";
    case "inbox":
      return isWorking ? "queue" : "stopped";
    case "claimed":
      return isWorking ? "queue" : "cancelled";
    case "dropped":
      // After Stop, sending it again unasked would restart the work that the user has just stopped.
      return prompt.dropReason?.reason?.kind === "user" ? "stopped" : "cancelled";
    default:
      return isByHost(prompt.discardedBy) ? "cancelled" : "removed";
  }
}
