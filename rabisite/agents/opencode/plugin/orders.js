// What the site has a session do: take a prompt, run a command, or stop.

import { pause } from "./pauses.js";

const TAKING_MILLISECONDS = 3000; // The site waits for an answer a little longer.

export class Orders {
  /** Is given the outcome of an order that fails after it was answered as taken. */
  onLateFailure;
  // A command may name an agent or a model of its own, which must not outlast it.
  #choicesBeforeCommand;
  #noteTaken;

  constructor(session) {
    this.session = session;
    this.api = session.api;
  }

  async commands() {
    const listed = await this.api.commands();
    return listed.map(({ name, description }) => ({ name, description: description ?? "" }));
  }

  /** The answer for the site, which is empty if the order was taken. */
  async carryOut({ stop, prompt }) {
    try {
      if (stop) await this.session.stop();
      else if (!this.session.isIdle && !prompt.isUrgent) return { fault: "asleep" };
      else if (prompt.command) return await this.#run(prompt);
      else await this.send(prompt);
      return {};
    } catch (error) {
      return { fault: "refused", detail: error.message };
    }
  }

  async send(prompt) {
    const choices = await this.#choices();
    await this.#begin(prompt, () => this.api.prompt(this.session.id, prompt, choices));
    this.#choicesBeforeCommand = undefined;
  }

  /** OpenCode has begun on a prompt or a compaction, the site's or else the keyboard's. */
  noteBeginning() {
    if (this.#noteTaken) this.#noteTaken();
    else this.#choicesBeforeCommand = undefined;
    this.#noteTaken = undefined;
  }

  async #run(prompt) {
    const { command } = prompt;
    const { id } = this.session;
    const choices = await this.#choices();
    const listed = await this.commands();
    if (listed.some(({ name }) => name === command.name)) {
      this.#choicesBeforeCommand = choices;
      await this.#begin(prompt, () => this.api.command(id, command, choices));
    } else if (command.name === "compact") {
      if (command.arguments) throw new Error("/compact takes no arguments.");
      await this.#begin(prompt, () => this.api.compact(id, choices));
    } else {
      return { fault: "no_command" };
    }
    return {};
  }

  async #choices() {
    return this.#choicesBeforeCommand ?? (await this.api.choicesOf(this.session.id));
  }

  /** OpenCode answers such a call only when the turn is over, or at once with an error. */
  async #begin({ deliveryId }, call) {
    const taken = new Promise((resolve) => (this.#noteTaken = resolve));
    const own = this.#noteTaken;
    const running = call().catch((error) => {
      // Once OpenCode has begun, it is the turn that fails.
      if (this.#noteTaken !== own) return;
      this.#noteTaken = undefined;
      throw error;
    });
    await Promise.race([running, taken, pause(TAKING_MILLISECONDS)]);
    // A command first runs the shell commands in its template, which may take long.
    running.catch(({ message }) => {
      if (deliveryId) this.onLateFailure?.({ deliveryId, fault: "refused", detail: message });
    });
  }
}
