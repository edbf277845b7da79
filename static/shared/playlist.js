// Pieces of audio that arrive one after another, played as one. They live in this page's memory alone.
function durationOf(url) {
  const probe = new Audio(url);
  return new Promise((resolve, reject) => {
    probe.onloadedmetadata = () => (Number.isFinite(probe.duration) ? resolve(probe.duration) : reject(new Error()));
    probe.onerror = reject;
  }).finally(() => {
    probe.removeAttribute("src");
    probe.load();
  });
}

export class Playlist {
  pieces = []; // { url, start, duration }
  isWanted = false; // It plays, or will when its next piece is there.
  isGrowing = false;
  #audio = new Audio();
  #place = 0; // It is past the end while the next piece is awaited.
  #isReleased = false;

  constructor(onChange, onFailure) {
    Object.assign(this, { onChange, onFailure });
    this.#audio.ontimeupdate = onChange;
    this.#audio.onended = () => this.#go(this.#place + 1);
  }

  get duration() {
    const last = this.pieces.at(-1);
    return last ? last.start + last.duration : 0;
  }

  get elapsed() {
    const piece = this.pieces[this.#place];
    return piece ? piece.start + this.#audio.currentTime : this.duration;
  }

  async add(blob) {
    const url = URL.createObjectURL(blob);
    try {
      const duration = await durationOf(url);
      if (this.#isReleased) throw new Error();
      this.pieces.push({ url, start: this.duration, duration });
    } catch (error) {
      URL.revokeObjectURL(url);
      throw error;
    }
    if (this.#place === this.pieces.length - 1) this.#go(this.#place);
  }

  finish() {
    this.isGrowing = false;
    if (!this.pieces[this.#place]) this.#go(this.#place);
  }

  play() {
    this.isWanted = true;
    if (this.pieces[this.#place] || this.isGrowing) this.#follow();
    else this.#go(0);
  }

  pause() {
    this.isWanted = false;
    this.#follow();
  }

  seek(seconds) {
    const place = this.pieces.findLastIndex((piece) => piece.start <= seconds);
    if (place >= 0) this.#go(place, Math.min(seconds - this.pieces[place].start, this.pieces[place].duration));
  }

  release() {
    this.#isReleased = true;
    this.pause();
    this.#audio.removeAttribute("src");
    this.#audio.load();
    for (const { url } of this.pieces.splice(0)) URL.revokeObjectURL(url);
  }

  #go(place, offset = 0) {
    const piece = this.pieces[(this.#place = place)];
    if (piece) {
      if (this.#audio.src !== piece.url) this.#audio.src = piece.url;
      this.#audio.currentTime = offset;
    } else if (!this.isGrowing) {
      this.isWanted = false;
    }
    this.#follow();
  }

  #follow() {
    if (this.isWanted && this.pieces[this.#place]) {
      this.#audio.play().catch((error) => {
        if (error.name === "AbortError") return; // Paused, or sent elsewhere, before it began.
        this.pause();
        this.onFailure(error);
      });
    } else {
      this.#audio.pause();
    }
    this.onChange();
  }
}
