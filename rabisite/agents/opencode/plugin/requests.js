// A session's open permissions and questions, its subagents' included.
//
// The terminal's own dialog stays open while the site is asked. The first answer counts.

import { pause, pauseAfter } from "./pauses.js";

const ENDED_LIMIT = 20;
// With --auto the terminal allows each at once, and nobody should be alerted.
const SETTLING_MILLISECONDS = 200;

export class Requests {
  /** The last ones that ended without the site's answer. */
  ended = [];
  #open = new Map();

  constructor(session) {
    this.session = session;
  }

  get isEmpty() {
    return this.#open.size === 0;
  }

  add(request) {
    const entry = { request, asking: new AbortController() };
    this.#open.set(request.id, entry);
    this.session.noteChange();
    if (!this.session.hook.isSilent) this.#ask(entry).catch(() => {});
  }

  remove(id) {
    const entry = this.#open.get(id);
    if (!entry) return;
    this.#open.delete(id);
    entry.asking.abort();
    if (!entry.isAnsweredBySite) this.#noteEnd(id);
    this.session.noteChange();
    if (entry.isReported) this.session.report({ event: "Answer", request_id: id });
  }

  removeThoseOf(sessionID) {
    for (const { request } of this.#open.values()) {
      if (request.sessionID === sessionID) this.remove(request.id);
    }
  }

  async dismissAll() {
    const open = [...this.#open.values()];
    await Promise.all(open.map(({ request }) => this.session.api.dismiss(request)));
  }

  close() {
    for (const { asking } of this.#open.values()) asking.abort();
  }

  async #ask(entry) {
    const { request, asking } = entry;
    const input = this.session.argumentsOf(request.tool?.callID);
    // Of an event that is too large, the hook passes on only the top level.
    const event = {
      event: "Ask",
      request_id: request.id,
      asker_id: request.sessionID,
      request: { ...request, input },
    };
    await pause(SETTLING_MILLISECONDS);
    await this.session.afterReports();
    // The site may be down now, and back before anyone has answered.
    for (let failures = 1; !asking.signal.aborted; failures++) {
      entry.isReported = true;
      const output = await this.session.run(event, asking.signal);
      if (output.action) return this.#answer(entry, output);
      await pauseAfter(failures);
    }
  }

  async #answer(entry, answer) {
    entry.isAnsweredBySite = true;
    if (await this.session.api.answer(entry.request, answer)) return;
    this.#noteEnd(entry.request.id); // The keyboard was quicker.
    this.session.noteChange();
  }

  #noteEnd(id) {
    this.ended = [...this.ended, { id, at: Date.now() }].slice(-ENDED_LIMIT);
  }
}
