// <rabisite-microphone for session [automatic]>: puts what is said at the end of a textarea.
// With `automatic` it also has the switch for listening hands-free, and may then fire "rabisite:send".
// In the site's forms, which name their field with `for`, the switch takes no room until the user turns to speech.
// The element is the only sign that the microphone is on, so it is on only while the element is on screen.
import { base64Wav, RATE, record } from "./recorder.js";
import { isUsable, Segmenter } from "./segmenter.js";
import { isOnScreen, whenFocusLeaves, whenOffScreen } from "./sight.js";
import { icon, make, sheetOf, sounding, VoiceControl, VoiceError } from "./voice.js";

const LONGEST_SECONDS = 60;
const SETTINGS_MS = 1000;
const SHAPES = { speak: "M8 2a2 2 0 0 0-2 2v3.5a2 2 0 0 0 4 0V4a2 2 0 0 0-2-2zM3.8 7.5a4.2 4.2 0 0 0 8.4 0M8 11.7V14", finish: "M4.5 4.5h7v7h-7z" };
const SHEET = sheetOf(`
  :host { flex-wrap: wrap; }
  [data-on] { color: var(--wrong); }
  [role="switch"]::before { content: ""; box-sizing: border-box; width: 20px; height: 12px; border: 1px solid; border-radius: 6px;
    background: radial-gradient(circle, currentColor 3.5px, transparent 4px) left / 10px no-repeat; }
  [aria-checked="true"] { color: var(--on); }
  [aria-checked="true"]::before { background-position: right; }
  @media (pointer: coarse) { button { min-height: 44px; } }`);

const HAS_SPOKEN = "rabisite:has-spoken";

let active = null; // One listens at a time.

// An iframe may be denied all storage.
function inStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

class Microphone extends VoiceControl {
  static observedAttributes = ["for", "session"];
  #field = null;
  #icon = icon();
  #label = make("span");
  #button = make("button", { type: "button", onclick: () => this.#press(), onkeyup: () => this.#offerSwitch() }, this.#icon, this.#label);
  #switch = make("button", { type: "button", role: "switch", onclick: () => (this.#take?.isAutomatic ? this.cancel() : this.#run(true)) });
  #cancel = make("button", { type: "button", onclick: () => this.cancel() });
  #isSwitchWanted = Boolean(inStorage((storage) => storage.getItem(HAS_SPOKEN)));
  #take = null; // { isAutomatic, isCaptured, phase, wanted, finish }

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).adoptedStyleSheets = [SHEET];
    this.shadowRoot.append(this.#button, this.#switch, this.#cancel, this.status);
  }

  get field() {
    return this.#field ?? document.getElementById(this.getAttribute("for"));
  }

  set field(element) {
    this.#field = element;
  }

  connectedCallback() {
    this.#draw();
  }

  // Words that were meant for one field or session never go to another.
  attributeChangedCallback(name, before, after) {
    if (before !== after) this.cancel();
  }

  release() {
    this.cancel();
  }

  cancel() {
    if (this.#take) this.#end("");
  }

  // Tab is released on the button that it reaches, so the next Tab finds the switch.
  #offerSwitch() {
    this.#isSwitchWanted = true;
    this.#draw();
  }

  #press() {
    if (this.#take?.finish) this.#take.finish();
    else if (!this.#take || this.#take.isAutomatic) this.#run(false);
  }

  async #run(isAutomatic) {
    active?.cancel();
    active = this;
    this.#isSwitchWanted = true;
    inStorage((storage) => storage.setItem(HAS_SPOKEN, "1"));
    const take = (this.#take = { isAutomatic, wanted: new AbortController() });
    const { signal } = take.wanted;
    this.#watch(take);
    try {
      if (!navigator.mediaDevices) throw new VoiceError(this.word("insecure"));
      this.#enter(take, "");
      await this.#requireSight(signal);
      const { samples, config } = await (isAutomatic ? this.#listen(take) : this.#dictate(take));
      await this.#requireSight(signal);
      this.#enter(take, "transcribing");
      const { text } = await this.ask("/asr", { mimeType: "audio/wav", audio: base64Wav(samples), automatic: isAutomatic }, signal);
      // A draft that was there is the user's to send.
      const maySend = config?.autoSubmit && !this.field.value.trim() && JSON.stringify((await this.#settings(signal)).config) === JSON.stringify(config);
      await this.#requireSight(signal);
      this.#end(this.word("heard"));
      this.#write(text);
      if (maySend) this.dispatchEvent(new Event("rabisite:send", { bubbles: true }));
    } catch (error) {
      if (signal.aborted) return;
      const isNamed = ["NotAllowedError", "NotFoundError"].includes(error.name);
      this.#end(error instanceof VoiceError ? error.message : this.word(isNamed ? error.name : "broken"), true);
    }
  }

  #watch(take) {
    const { signal } = take.wanted;
    // In the capture phase, because the host's own handlers may stop an event.
    const first = { signal, capture: true };
    const typed = () => this.#interrupt(take, "");
    this.field.addEventListener("input", typed, { signal });
    this.field.form?.addEventListener("submit", () => this.cancel(), { signal });
    addEventListener("beforeinput", typed, first);
    addEventListener("keydown", ({ key }) => key === "Escape" && this.cancel(), first);
    whenOffScreen(this, () => this.#end(this.word("unseen")), signal);
  }

  // A finished dictation only fills its field, so the user may type or click elsewhere while it is transcribed.
  #interrupt(take, text) {
    if (take.isAutomatic || !take.isCaptured) this.#end(text);
  }

  // The watch reports a moment late, so each step that cannot be undone looks for itself.
  async #requireSight(signal) {
    const isSeen = await isOnScreen(this);
    if (!isSeen && !signal.aborted) this.#end(this.word("unseen"));
    signal.throwIfAborted();
  }

  // Holds the microphone until `hear` gives a result, or `outcome` is settled otherwise.
  async #capture(take, phase, outcome, hear) {
    const over = new AbortController();
    const signal = AbortSignal.any([over.signal, take.wanted.signal]);
    signal.throwIfAborted();
    signal.addEventListener("abort", outcome.reject);
    const opened = () => {
      if (signal.aborted) return;
      this.#enter(take, phase);
      // Escape and typing cannot be heard without the focus. Until now the permission prompt may have had it.
      whenFocusLeaves(() => this.#interrupt(take, this.word("left")), take.wanted.signal);
    };
    record(hear, () => outcome.reject(new Error()), signal).then(opened, outcome.reject);
    try {
      return await outcome.promise;
    } finally {
      over.abort();
      take.finish = null;
      take.isCaptured = true;
    }
  }

  #dictate(take) {
    for (const speaker of sounding) speaker.pause();
    const [outcome, samples] = [Promise.withResolvers(), []];
    take.finish = () => outcome.resolve({ samples });
    return this.#capture(take, "recording", outcome, (more) => samples.push(...more) >= LONGEST_SECONDS * RATE && outcome.resolve({ samples }));
  }

  async #listen(take) {
    const { signal } = take.wanted;
    const outcome = Promise.withResolvers();
    let live = await this.#settings(signal);
    let segmenter = null;
    let timer;
    const reread = () => this.#settings(signal).then((fresh) => {
      if (JSON.stringify(fresh.config) !== JSON.stringify(live.config)) segmenter = null;
      live = fresh;
      if (timer) timer = setTimeout(reread, SETTINGS_MS);
    }, outcome.reject);
    timer = setTimeout(reread, SETTINGS_MS);
    return this.#capture(take, "listening", outcome, (more) => {
      const { config, playbackActive } = live;
      if (config.suppressDuringPlayback && (playbackActive || isPagePlaying())) return void (segmenter = null);
      const samples = (segmenter ??= new Segmenter(config, RATE)).push(more);
      if (samples) outcome.resolve({ samples, config });
    }).finally(() => (timer = clearTimeout(timer)));
  }

  async #settings(signal) {
    const live = await this.ask("/asr", null, signal);
    if (!isUsable(live.config)) throw new VoiceError(this.word("unusable"));
    return live;
  }

  // Through the browser's own setter, so that React hears of it too.
  #write(text) {
    const { value } = this.field;
    const gap = /[!-~]$/.test(value) ? " " : "";
    Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value").set.call(this.field, value + gap + text);
    this.field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #enter(take, phase) {
    take.phase = phase;
    this.say(phase && this.word(phase));
    this.#draw();
    // Its new words may have wrapped it onto a line below the edge.
    this.scrollIntoView({ block: "nearest", container: "nearest", behavior: "instant" });
  }

  #end(text, isWrong) {
    this.#take.wanted.abort();
    this.#take = null;
    this.say(text, isWrong);
    this.#draw();
  }

  #draw() {
    const action = this.#take?.phase === "recording" ? "finish" : "speak";
    this.#icon.draw(SHAPES[action]);
    this.#label.textContent = this.word(action);
    this.#button.toggleAttribute("data-on", action === "finish");
    const hasSwitch = this.hasAttribute("automatic") && (this.#isSwitchWanted || !this.hasAttribute("for"));
    Object.assign(this.#switch, { hidden: !hasSwitch, textContent: this.word("automatic"), title: this.word("automaticHelp"), ariaChecked: String(Boolean(this.#take?.isAutomatic)) });
    Object.assign(this.#cancel, { hidden: !this.#take || this.#take.isAutomatic, textContent: this.word("cancel") });
  }
}

const media = [document.getElementsByTagName("audio"), document.getElementsByTagName("video")];
const isPagePlaying = () => sounding.size > 0 || media.some((all) => [...all].some((each) => !each.paused && !each.muted));

if (!customElements.get("rabisite-microphone")) customElements.define("rabisite-microphone", Microphone);
