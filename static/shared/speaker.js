// <rabisite-speaker text session>: a button that reads Markdown aloud, and then is a player of 24 px.
import { Playlist } from "./playlist.js";
import { takeTheFloor } from "./floor.js";
import { icon, make, sheetOf, sounding, VoiceControl, VoiceError } from "./voice.js";

const SHAPES = { read: "M2.5 6v4h2.3L8 13V3L4.8 6zM10.5 5.8a3 3 0 0 1 0 4.4M12.3 3.8a5.8 5.8 0 0 1 0 8.4", play: "M5 3v10l8-5z", pause: "M5.5 3.5v9M10.5 3.5v9" };
const SHEET = sheetOf(`
  input { flex: 0 1 110px; min-width: 48px; height: 24px; margin: 0; accent-color: var(--on); cursor: pointer; }
  [popover] { inset: auto; box-sizing: border-box; width: max-content; max-width: min(320px, 100vw - 16px); margin: 0; padding: 8px 10px;
    border: 1px solid var(--wrong); border-radius: 8px; color: CanvasText; background: Canvas; font-size: 13px; line-height: 1.45; }
  time { flex: none; font-variant-numeric: tabular-nums; }`);

const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

class Speaker extends VoiceControl {
  static observedAttributes = ["text", "lang"];
  #icon = icon();
  #button = make("button", { type: "button", onclick: () => this.#press() }, this.#icon);
  #slider = make("input", { type: "range", min: 0, step: "any", oninput: () => this.#playlist.seek(this.#slider.valueAsNumber) });
  #time = make("time");
  #busy = make("span", { className: "busy", role: "progressbar" });
  #playlist = null;
  #texts = null; // the pieces that are still to be synthesised
  #spoken = 0; // characters of those that have been
  #wanted = null;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).adoptedStyleSheets = [SHEET];
    this.shadowRoot.append(this.#button, this.#slider, this.#time, this.#busy, this.status);
  }

  connectedCallback() {
    this.#draw();
  }

  attributeChangedCallback(name, before, after) {
    if (name === "text" && before !== after) this.release();
    else this.#draw();
  }

  // A speaker sits in rows of buttons that have no room for a sentence, so a failure floats beside it.
  say(text, isWrong = false) {
    this.status.popover = isWrong && this.isConnected ? "auto" : null;
    super.say(text, isWrong);
    if (!this.status.popover) return;
    this.status.togglePopover(true);
    const [button, note] = [this.#button, this.status].map((each) => each.getBoundingClientRect());
    const left = Math.max(8, Math.min(button.left, innerWidth - note.width - 8));
    const top = button.top > note.height + 12 ? button.top - note.height - 4 : button.bottom + 4;
    Object.assign(this.status.style, { left: `${left}px`, top: `${top}px` });
  }

  pause() {
    this.#playlist?.pause();
  }

  release() {
    this.#wanted?.abort();
    this.#playlist?.release();
    [this.#playlist, this.#texts, this.#spoken] = [null, null, 0];
    this.say("");
    this.#draw();
  }

  #press() {
    if (this.#playlist?.isWanted) return this.pause();
    takeTheFloor();
    this.say("");
    this.#playlist ??= new Playlist(() => this.#draw(), (error) => this.say(this.word(error.name === "NotAllowedError" ? "blocked" : "unplayable"), true));
    // After a failure it asks only for what is missing.
    if (!this.#playlist.isGrowing && this.#texts?.length !== 0) this.#fill(this.#playlist);
    this.#playlist.play();
  }

  async #fill(playlist) {
    const { signal } = (this.#wanted = new AbortController());
    playlist.isGrowing = true;
    try {
      this.#texts ??= (await this.ask("/pieces", { text: this.getAttribute("text") }, signal)).pieces;
      while (this.#texts.length) await this.#addNext(playlist, signal);
    } catch (error) {
      if (signal.aborted) return;
      this.say(error instanceof VoiceError ? error.message : this.word("unplayable"), true);
    }
    if (!playlist.pieces.length) this.#texts = null;
    playlist.finish();
    this.#draw();
  }

  async #addNext(playlist, signal) {
    const [text] = this.#texts;
    try {
      await playlist.add(await this.ask("", { text }, signal));
      this.#spoken += text.length;
    } catch (error) {
      if (error.cause !== "no_voice") throw error;
      this.say(error.message, true); // The rest may be in a language that has a voice.
    }
    this.#texts.shift();
    this.#draw();
  }

  #draw() {
    const { isWanted = false, isGrowing = false, elapsed = 0, duration = 0 } = this.#playlist ?? {};
    const action = isWanted ? "pause" : duration || isGrowing ? "play" : "read";
    sounding[isWanted ? "add" : "delete"](this);
    this.#icon.draw(SHAPES[action]);
    this.#button.ariaLabel = this.#button.title = this.word(action);
    Object.assign(this.#busy, { hidden: !isGrowing, ariaLabel: this.word("preparing") });
    // While pieces are missing, their length is judged by their text.
    const total = duration && duration * (1 + (this.#texts?.join("").length ?? 0) / (this.#spoken || Infinity));
    const times = `${clock(elapsed)} / ${this.#texts?.length ? "~" : ""}${clock(total)}`;
    Object.assign(this.#time, { hidden: !duration, textContent: times });
    Object.assign(this.#slider, { hidden: !duration, max: total, value: elapsed, ariaLabel: this.word("position"), ariaValueText: times });
  }
}

if (!customElements.get("rabisite-speaker")) customElements.define("rabisite-speaker", Speaker);
