// What the speaker and the microphone share. The site and the host both have these routes under their own origin.
const WORDS = {
  read: ["Read aloud", "朗读"],
  play: ["Play", "播放"],
  pause: ["Pause", "暂停"],
  position: ["Position", "播放位置"],
  preparing: ["Preparing the audio", "正在生成音频"],
  blocked: ["The browser held back the sound. Press play.", "浏览器阻止了自动播放，请点击播放。"],
  unplayable: ["The browser cannot play this audio.", "浏览器无法播放这段音频。"],
  unreachable: ["rabisite did not answer.", "rabisite 没有响应。"],
  speak: ["Speak", "语音输入"],
  finish: ["Finish", "完成"],
  cancel: ["Cancel", "取消"],
  automatic: ["Hands-free", "免提输入"],
  automaticHelp: ["Listens until you stop talking, and may then send your words", "一直听到你说完，之后可能直接发送"],
  recording: ["Recording…", "正在录音…"],
  listening: ["Listening…", "正在聆听…"],
  transcribing: ["Transcribing…", "正在识别…"],
  heard: ["Transcribed.", "已识别。"],
  unseen: ["Stopped, because it was out of sight.", "麦克风不在屏幕上，已停止。"],
  left: ["Stopped, because you went elsewhere.", "你已切换到别处，已停止。"],
  insecure: ["The microphone needs HTTPS, or localhost.", "麦克风需要 HTTPS 或 localhost。"],
  NotAllowedError: ["The microphone is not allowed. Allow it in the browser's settings for this site.", "未获准使用麦克风。请在浏览器的网站设置中允许。"],
  NotFoundError: ["There is no microphone.", "没有找到麦克风。"],
  broken: ["The microphone cannot be used. Another program may have it.", "无法使用麦克风，它可能正被其他程序占用。"],
  unusable: ["The Manager's microphone settings are not usable.", "Manager 的麦克风设置不可用。"],
};

const STYLE = `
  :host { display: inline-flex; align-items: center; gap: 4px; min-width: 0; max-width: 100%; min-height: 24px; vertical-align: middle;
    color: var(--muted, var(--dsw-alias-label-secondary)); font-size: 12px; font-weight: 400; line-height: 16px; white-space: normal;
    --on: var(--accent, var(--dsw-alias-state-business-primary)); --wrong: var(--bad, var(--dsw-alias-state-error-primary)); }
  :host([hidden]), [hidden] { display: none !important; }
  button { display: inline-flex; flex: none; align-items: center; justify-content: center; gap: 4px; min-width: 24px; height: 24px; padding: 0 4px;
    border: 0; border-radius: 6px; color: inherit; background: none; font: inherit; cursor: pointer; }
  button:hover { background: color-mix(in srgb, currentColor 14%, transparent); }
  :focus-visible { outline: 2px solid var(--on); }
  svg { width: 16px; height: 16px; fill: none; stroke: currentColor; stroke-width: 1.4; stroke-linecap: round; stroke-linejoin: round; }
  [role="status"] { min-width: 0; overflow-wrap: anywhere; }
  [role="status"]:empty { position: absolute; }
  [data-wrong] { color: var(--wrong); }
  .busy { flex: none; box-sizing: border-box; width: 12px; height: 12px; border: 1.5px solid; border-right-color: transparent; border-radius: 50%; animation: turn 1s linear infinite; }
  @keyframes turn { to { rotate: 360deg; } }
  @media (prefers-reduced-motion) { .busy { animation: none; } }`;

// The speakers that are sounding, so that only one does and a microphone can tell.
export const sounding = new Set();

// Its message is for the user. `cause` is the Manager's word for it.
export class VoiceError extends Error {}

export function make(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

export function icon() {
  const [svg, path] = ["svg", "path"].map((name) => document.createElementNS("http://www.w3.org/2000/svg", name));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.ariaHidden = "true";
  svg.append(path);
  return Object.assign(svg, { draw: (shape) => path.setAttribute("d", shape) });
}

// A sheet made here needs no exception from the Content-Security-Policy.
export function sheetOf(rules) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE + rules);
  return sheet;
}

export class VoiceControl extends HTMLElement {
  status = make("span", { role: "status" });

  get language() {
    return this.closest("[lang]")?.lang || "en";
  }

  word(key) {
    return WORDS[key][this.language.startsWith("zh") ? 1 : 0];
  }

  say(text, isWrong = false) {
    if (this.status.textContent !== text) this.status.textContent = this.status.title = text;
    this.status.toggleAttribute("data-wrong", isWrong);
  }

  // A live update may move the element, which is no reason to stop.
  disconnectedCallback() {
    queueMicrotask(() => this.isConnected || this.release());
  }

  // Gives audio as a Blob, and anything else as its JSON. Without a body it is a GET.
  async ask(path, body, signal) {
    const headers = { "Accept-Language": this.language, "Content-Type": "application/json" };
    const sent = body && { method: "POST", body: JSON.stringify({ sessionId: this.getAttribute("session") || "rabisite", ...body }) };
    let answer;
    try {
      const response = await fetch(`/rabiroute/speech${path}`, { headers, signal, ...sent });
      answer = await (response.headers.get("Content-Type") === "audio/wav" ? response.blob() : response.json());
    } catch {
      answer = {};
    }
    signal.throwIfAborted();
    if (answer instanceof Blob || answer.ok) return answer;
    throw new VoiceError(answer.message ?? this.word("unreachable"), { cause: answer.cause });
  }
}
