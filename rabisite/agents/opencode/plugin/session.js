// One open session: it reports what happens, and carries out what the site sends.

import { DATABASE } from "./notes.js";
import { Orders } from "./orders.js";
import { pause } from "./pauses.js";
import { Requests } from "./requests.js";
import { longWaitIn } from "./waits.js";

const PROMPT_MILLISECONDS = 4000; // A site that hangs holds up a prompt no longer.
const START_MILLISECONDS = 5000;
const SIGN_MILLISECONDS = 30_000; // A sign of life is noted no more often.
const WORDS_LIMIT = 8000;

export class Session {
  /** The name of the error that is ending the turn. */
  error;
  #phase = "idle"; // or "prompted", and then "working"
  #since = Date.now();
  #heard = Date.now();
  #promptedAt = 0;
  #isStopped = false; // since the last prompt
  #wait; // for a limit: who waits, which may be a subagent, and until when
  #sizes = {}; // of the context, by model
  #briefing;
  #calls = new Map();
  #reports = Promise.resolve();
  #closing = new AbortController();

  constructor(row, api, hook, save) {
    this.id = row.id;
    this.cwd = row.directory;
    this.api = api;
    this.hook = hook;
    this.save = save;
    this.requests = new Requests(this);
    this.orders = new Orders(this);
    if (hook.isSilent) return;
    this.open();
    hook.listen(this.id, this.orders, this.#closing.signal);
  }

  /** The site answers with all that a model must know, which waits for the next prompt. */
  async open() {
    this.#briefing = (await this.report({ event: "Open" })).text ?? this.#briefing;
  }

  get isIdle() {
    return this.#phase === "idle" && this.requests.isEmpty;
  }

  /** What `Notes` keeps of it. */
  get note() {
    let activity = "busy";
    if (this.isIdle || this.#wait) activity = "idle";
    if (!this.requests.isEmpty) activity = "waiting";
    const { ended } = this.requests;
    const times = { since: this.#since, heard: this.#heard, until: this.#wait?.until };
    return { id: this.id, activity, ...times, ended, sizes: this.#sizes };
  }

  /** The site's answer, such as the plan, goes to the model as a part that is not shown. */
  async prompt(parts) {
    this.#promptedAt = Date.now();
    this.#isStopped = false;
    this.orders.noteBeginning();
    // It joins the running turn. A new turn would end that one's open requests at the site.
    if (this.#phase === "working") return;
    if (this.#phase === "idle") this.#enter("prompted");
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
    const text = typed.map((part) => part.text).join("\n");
    const reported = this.report({ event: "Prompt", text: text.slice(0, WORDS_LIMIT) });
    const answer = await Promise.race([reported, pause(PROMPT_MILLISECONDS)]);
    this.#expectWork().catch(() => {});
    for (const each of [this.#briefing, answer?.text]) {
      if (each) addUnshown(parts, each);
    }
    this.#briefing = undefined;
  }

  noteWork() {
    this.error = undefined; // It has got over that, as by compacting.
    // A `!` command or /compact starts without a prompt.
    if (this.#phase === "idle") {
      this.orders.noteBeginning();
      this.report({ event: "Prompt" });
    }
    if (this.#phase !== "working") this.#enter("working");
    // A prompt that Stop has overtaken starts a turn all the same.
    if (this.#isStopped && Date.now() - this.#promptedAt < START_MILLISECONDS) {
      this.stop().catch(() => {});
    }
  }

  /** To the site, a wait for a limit ends the turn, and whatever ends the wait begins another. */
  noteStatus(id, status) {
    const until = longWaitIn(status);
    if (until && this.#phase === "working" && !this.#wait) {
      this.#wait = { id, until };
      this.noteChange();
      this.#reportStop({ event: "Stop", until, text: status.message });
    } else if (!until && this.#wait && [this.id, this.#wait.id].includes(id)) {
      this.#wait = undefined;
      this.noteChange();
      this.report({ event: "Prompt" });
    }
  }

  /** The database does not say how large a model's context is. */
  noteModel({ providerID, id, limit }) {
    const name = `${providerID}/${id}`;
    if (this.#sizes[name] === limit.context) return;
    this.#sizes[name] = limit.context;
    this.save();
  }

  /** An abort alone would leave the dialog open. */
  async stop() {
    this.#isStopped = true;
    await this.requests.dismissAll();
    await this.api.abort(this.id);
  }

  noteIdle() {
    if (this.#phase !== "working") return; // OpenCode may say so twice.
    this.#enter("idle");
    this.#calls.clear();
    if (this.hook.isSilent) return;
    this.#reportStop(this.#ending());
  }

  /** A permission names its call, but leaves out most of the arguments. */
  noteCall(callID, args) {
    this.#calls.set(callID, args);
  }

  argumentsOf(callID) {
    return this.#calls.get(callID);
  }

  /** The database gets a reply only when it is whole, so a long one would look like a hang. */
  noteWriting() {
    if (Date.now() - this.#heard < SIGN_MILLISECONDS) return;
    this.#heard = Date.now();
    this.save();
  }

  noteChange() {
    this.#since = Date.now();
    this.save();
  }

  close() {
    this.#closing.abort();
    this.requests.close();
  }

  /** One at a time, so that the site hears them in order. `event` may be a promise. */
  report(event) {
    this.#reports = this.#reports.then(async () => this.run(await event));
    return this.#reports;
  }

  afterReports() {
    return this.#reports;
  }

  run(event, signal) {
    const about = { session_id: this.id, cwd: this.cwd, database: DATABASE };
    return this.hook.run({ ...about, ...event }, signal);
  }

  #reportStop(ending) {
    this.report(ending).then(({ text }) => text && this.#wake(text));
  }

  #enter(phase) {
    this.#phase = phase;
    this.noteChange();
  }

  /** A prompt may only be stored, or be refused, and no event says so. */
  async #expectWork() {
    const since = this.#since;
    await pause(START_MILLISECONDS);
    if (this.#phase === "prompted" && this.#since === since) this.#enter("idle");
  }

  async #ending() {
    const { error } = this;
    const last = await this.api.lastMessage(this.id).catch(() => undefined);
    const said = last?.parts.filter((part) => part.type === "text") ?? [];
    const ending = { event: "Stop", error, finish: last?.info.finish };
    if (last?.info.role !== "assistant" || last.info.summary) return ending;
    const text = said.map((part) => part.text).join("\n\n");
    return { ...ending, text: text.slice(-WORDS_LIMIT) };
  }

  /** If this fails, the site finds the message missing from the conversation. */
  #wake(text) {
    this.orders.send({ text }).catch(() => {});
  }
}

function addUnshown(parts, text) {
  const { id, messageID, sessionID } = parts.at(-1);
  // Parts are ordered by their ids.
  const place = { id: `${id}r`, messageID, sessionID };
  parts.push({ ...place, type: "text", text, synthetic: true });
}
