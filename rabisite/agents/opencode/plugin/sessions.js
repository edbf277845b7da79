// The sessions that this process has open, and which of them an event is about.

import { Session } from "./session.js";

const EVENTS =
  /^(session\.(status|error|compacted|updated|deleted)|(permission|question)\.\w+)$/;

// The process has a copy of the plugin for each folder.
const copies = new Set();

export class Sessions {
  #open = new Map();
  #rows = new Map();
  #shown;

  constructor(api, hook, notes, directory) {
    this.api = api;
    this.hook = hook;
    this.notes = notes;
    this.directory = directory;
    copies.add(this);
  }

  /** The open session that this is, or that has started it as a subagent. */
  async above(id) {
    return this.#open.get((await this.#topRow(id)).id);
  }

  /** The terminal has turned to this session, and so left those that are idle. */
  async show(id) {
    if (id !== this.#shown) this.#rows.delete(id); // It may have moved.
    const row = await this.#topRow(id);
    if (row.id === this.#shown) return;
    this.#shown = row.id;
    for (const session of this.#open.values()) {
      if (session.id !== row.id && session.isIdle) this.#leave(session);
    }
    // One of another folder is run by another copy of the plugin.
    if (row.directory === this.directory) this.#hold(row);
  }

  async prompt({ message, parts }) {
    // It may have moved here, which OpenCode follows with a prompt.
    if (!this.#open.has(message.sessionID)) this.#rows.delete(message.sessionID);
    const row = await this.#row(message.sessionID);
    if (!row.parentID) await this.#hold(row).prompt(parts);
  }

  async note(type, about) {
    if (type === "message.part.delta") (await this.above(about.sessionID))?.noteWriting();
    if (!EVENTS.test(type) || !about.sessionID) return;
    const row = await this.#topRow(about.sessionID);
    const isOwn = row.id === about.sessionID;
    if (isOwn && type === "session.status" && about.status.type !== "idle") {
      this.#hold(row).noteWork();
    }
    const session = this.#open.get(row.id);
    if (!session) return;
    if (type === "session.status") session.noteStatus(about.sessionID, about.status);

    const [kind, change] = type.split(".");
    if (change === "asked") {
      session.requests.add({ ...about, kind });
    } else if (about.requestID) {
      session.requests.remove(about.requestID);
    } else if (about.status?.type === "idle") {
      // Esc ends a request without a word about it.
      session.requests.removeThoseOf(about.sessionID);
      if (isOwn) this.#noteIdle(session);
    } else if (isOwn && change === "error") {
      session.error = about.error?.name;
    } else if (isOwn && change === "compacted") {
      await session.open(); // The summary may have left the plan out.
    } else if (isOwn && change === "updated" && about.info.revert) {
      await session.open(); // The plan may have come with a prompt that is now undone.
    } else if (isOwn && change === "deleted") {
      this.#leave(session);
    }
  }

  close() {
    copies.delete(this);
    for (const session of this.#open.values()) this.#leave(session);
  }

  #noteIdle(session) {
    session.noteIdle();
    // Without a terminal, nobody could wake it here.
    if (this.hook.isSilent) this.#leave(session);
  }

  #hold(row) {
    if (!this.#open.has(row.id)) {
      for (const other of copies) {
        if (other.directory !== this.directory) other.#letGo(row.id);
      }
      const save = () => this.#save();
      this.#open.set(row.id, new Session(row, this.api, this.hook, save));
      this.#save();
    }
    return this.#open.get(row.id);
  }

  #letGo(id) {
    this.#open.get(id)?.close();
    if (this.#open.delete(id)) this.#save();
  }

  #leave(session) {
    this.#letGo(session.id);
    // If another terminal has it, "Close" would end that turn and drop its open request.
    if (!this.notes.isOpenAnywhere(session.id)) session.report({ event: "Close" });
  }

  #save() {
    this.notes.write([...this.#open.values()].map((session) => session.note));
  }

  async #topRow(id) {
    const row = await this.#row(id);
    if (row.parentID) return this.#topRow(row.parentID);
    return row;
  }

  /** Events of one session all wait for the same promise, and so keep their order. */
  #row(id) {
    if (!this.#rows.has(id)) this.#rows.set(id, this.#read(id));
    return this.#rows.get(id);
  }

  async #read(id) {
    const row = await this.api.session(id).catch(() => undefined);
    if (row) return row;
    this.#rows.delete(id); // The next event tries again.
    throw new Error(`OpenCode does not have the session ${id}.`);
  }
}
