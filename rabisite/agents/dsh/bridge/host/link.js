// The one WebSocket to rabisite. rabisite/agents/dsh/link.py describes its frames.
import { readFileSync } from "node:fs";
import { askForProof } from "./proof.js";

const FRAME_LIMIT = 4 * 1024 * 1024;
const SILENCE_MS = 50_000; // rabisite speaks every 15 s.
const OPENING_MS = 10_000;
const LONGEST_PAUSE_MS = 2000;
const REFUSED_PAUSE_MS = 5000;
const REFUSALS = { 4401: "token", 4409: "second", 4426: "version" };

// `wasSent` says that rabisite may have acted on the call.
export class LinkError extends Error {
  constructor(code, message, wasSent = false) {
    super(message);
    Object.assign(this, { code, wasSent });
  }
}

export const readText = (file) => readFileSync(file, "utf8").replace(/^\uFEFF/, "").trim();

export class Link {
  instance = crypto.randomUUID();
  state = "connecting"; // then connected, down, or one of REFUSALS
  isStalled = false; // A call has timed out, and nothing has been heard since.
  #socket = null;
  #timer;
  #attempt = 0;
  #failures = 0;
  #nextId = 1;
  #awaited = new Map();
  #serving = new Map();
  #calls = new Map([["ping", () => true]]);
  #listeners = new Map();

  constructor(config, describeHost) {
    Object.assign(this, { config, describeHost });
  }

  get isConnected() {
    return this.state === "connected";
  }

  // rabisite records its address at every start, so a change of port needs no new install.
  get address() {
    try {
      return readText(this.config.addressFile);
    } catch {
      return this.config.address;
    }
  }

  // The handler gets the call's data, and a signal that rabisite no longer waits.
  answer(name, handler) {
    this.#calls.set(name, handler);
  }

  // rabisite's events, and "state".
  on(name, listener) {
    this.#listeners.set(name, [...(this.#listeners.get(name) ?? []), listener]);
  }

  tell(event, data) {
    if (this.isConnected) this.#write({ event, data });
  }

  call(name, data, { signal, timeoutMs = 30_000 } = {}) {
    if (!this.isConnected) return Promise.reject(new LinkError("down", "rabisite is not running."));
    const id = this.#nextId++;
    const limit = AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]);
    const { promise, resolve, reject } = Promise.withResolvers();
    const giveUp = () => {
      if (this.isConnected) this.#write({ cancel: id });
      this.isStalled ||= !signal?.aborted;
      reject(new LinkError(signal?.aborted ? "cancelled" : "timeout", "rabisite did not answer in time.", true));
    };
    try {
      limit.throwIfAborted();
      this.#write({ call: name, id, data });
      this.#awaited.set(id, { resolve, reject });
      limit.addEventListener("abort", giveUp);
    } catch (error) {
      reject(error);
    }
    return promise.finally(() => {
      this.#awaited.delete(id);
      limit.removeEventListener("abort", giveUp);
    });
  }

  keepOpen() {
    this.#later(() => this.#connect(), 0);
    return () => this.#hangUp();
  }

  async #connect() {
    const { address, token } = this;
    const attempt = this.#attempt;
    const proof = await askForProof(address, token);
    if (attempt !== this.#attempt) return; // The host has unloaded the bridge.
    if (proof !== "known") return this.#lost(proof === "unknown" ? "token" : undefined);
    try {
      const headers = { Authorization: `Bearer ${token}` };
      const hello = { protocol: this.config.protocol, version: this.config.version, instance: this.instance, ...this.describeHost() };
      const socket = (this.#socket = new WebSocket(`${address.replace(/^http/, "ws")}/ws/bridge/`, { headers }));
      socket.onopen = () => this.#write({ event: "hello", data: hello });
      socket.onmessage = ({ data }) => this.#receive(data);
      socket.onclose = ({ code }) => this.#lost(REFUSALS[code]);
      socket.onerror = () => this.#lost();
      this.#later(() => this.#lost(), OPENING_MS);
    } catch {
      this.#lost();
    }
  }

  // Read at every attempt, so that installing again mends a running host.
  get token() {
    try {
      return String(JSON.parse(readText(this.config.recordFile)).token).replace(/[^\w-]/g, "");
    } catch {
      return "none";
    }
  }

  #lost(refusal) {
    this.#hangUp();
    this.#enter(refusal ?? "down");
    this.#later(() => this.#connect(), refusal ? REFUSED_PAUSE_MS : Math.min(LONGEST_PAUSE_MS, 100 * 2 ** this.#failures++));
  }

  #hangUp() {
    this.#attempt += 1;
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = this.#socket.onerror = null;
      this.#socket.close();
      this.#socket = null;
    }
    for (const wanted of this.#serving.values()) wanted.abort();
    this.#serving.clear();
    for (const { reject } of this.#awaited.values()) reject(new LinkError("down", "rabisite went away before it answered.", true));
  }

  #later(action, delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delay).unref();
  }

  #enter(state) {
    if (state === this.state) return;
    this.state = state;
    this.#emit("state", state);
  }

  // Nothing that goes wrong in the bridge may take the host down.
  #emit(name, data) {
    for (const listener of this.#listeners.get(name) ?? []) {
      (async () => await listener(data))().catch((error) => console.warn(`rabisite-bridge: ${name}: ${error.message}`));
    }
  }

  #write(frame) {
    const text = JSON.stringify(frame);
    if (Buffer.byteLength(text) > FRAME_LIMIT) throw new LinkError("too-large", "It is larger than the bridge's limit of 4 MiB.");
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(text);
  }

  #receive(text) {
    let frame;
    try {
      frame = { ...JSON.parse(text) };
    } catch {
      return this.#lost();
    }
    this.#later(() => this.#lost(), SILENCE_MS);
    this.isStalled = false;
    if (frame.event === "welcome") {
      this.#failures = 0;
      this.#enter("connected");
    }
    if (frame.event) this.#emit(frame.event, frame.data);
    else if (frame.call) this.#serve(frame);
    else if (frame.cancel) this.#serving.get(frame.cancel)?.abort();
    else if (frame.error) this.#awaited.get(frame.id)?.reject(new LinkError(frame.error.code, frame.error.message, true));
    else this.#awaited.get(frame.id)?.resolve(frame.data);
  }

  async #serve({ call, id, data }) {
    const socket = this.#socket; // Numbers start again with every connection.
    const reply = (part) => socket === this.#socket && this.#write({ id, ...part });
    const wanted = new AbortController();
    this.#serving.set(id, wanted);
    try {
      if (!this.#calls.has(call)) throw new LinkError("unknown", "The bridge is too old for this. Run `rabisite install-bridge`.");
      reply({ data: await this.#calls.get(call)(data, wanted.signal) });
    } catch (error) {
      reply({ error: { code: String(error?.code ?? ""), message: String(error?.message).slice(0, 1000) } });
    }
    if (socket === this.#socket) this.#serving.delete(id);
  }
}
