// Finds one utterance in a stream of samples, by the Manager's microphone settings. Pure.
const LONGEST_MS = 64_000; // with its lead-in; more would not fit into an upload
const NEEDED = ["chunkMs", "preRollMs", "recordThreshold", "transcribeThreshold", "silenceMs", "minUtteranceMs", "maxUtteranceMs", "inputGain"];

export const isUsable = (config) => NEEDED.every((key) => Number.isFinite(config[key]) && config[key] >= 0) && config.chunkMs >= 1;

export class Segmenter {
  #pending = [];
  #chunks = []; // the lead-in, and then the segment too
  #segment = null;
  #noise;

  constructor(config, rate) {
    this.config = config;
    this.size = Math.round((rate * config.chunkMs) / 1000);
    this.#noise = Math.max(0.0005, config.recordThreshold / 3);
  }

  // Gives the utterance's samples when one has ended, and otherwise null.
  push(samples) {
    for (const sample of samples) {
      this.#pending.push(Math.max(-1, Math.min(1, sample * this.config.inputGain)));
      const utterance = this.#pending.length >= this.size && this.#take(this.#pending.splice(0));
      if (utterance) return utterance;
    }
    return null;
  }

  #take(chunk) {
    const level = Math.sqrt(chunk.reduce((sum, each) => sum + each * each, 0) / chunk.length);
    this.#chunks.push(chunk);
    if (!this.#segment) this.#wait(level);
    return this.#segment ? this.#extend(level) : null;
  }

  #wait(level) {
    const { recordThreshold, adaptiveThreshold, adaptiveMultiplier = 1, adaptiveMargin = 0, preRollMs, chunkMs } = this.config;
    const threshold = adaptiveThreshold ? Math.max(recordThreshold, this.#noise * adaptiveMultiplier + adaptiveMargin) : recordThreshold;
    if (level >= threshold) {
      this.#segment = { threshold, length: 0, voiced: 0, silent: 0, peak: 0 };
    } else {
      this.#noise += 0.05 * (level - this.#noise);
      while (this.#chunks.length * chunkMs > Math.min(preRollMs, LONGEST_MS / 2)) this.#chunks.shift();
    }
  }

  #extend(level) {
    const { chunkMs, transcribeThreshold, silenceMs, minUtteranceMs, maxUtteranceMs } = this.config;
    const its = this.#segment;
    its.length += chunkMs;
    its.voiced += level >= its.threshold ? chunkMs : 0;
    its.silent = level >= transcribeThreshold ? 0 : its.silent + chunkMs;
    its.peak = Math.max(its.peak, level);
    if (its.silent < silenceMs && its.length < maxUtteranceMs && this.#chunks.length * chunkMs < LONGEST_MS) return null;
    this.#segment = null;
    const chunks = this.#chunks.splice(0);
    return its.peak >= transcribeThreshold && its.voiced >= minUtteranceMs ? chunks.flat() : null;
  }
}
