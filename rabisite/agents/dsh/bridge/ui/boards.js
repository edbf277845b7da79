// What rabisite has posted for pages, kept current while the page is visible; and calls to rabisite.
import { store } from "./kit.js";
import { look } from "./look.js";

const RETRY_MS = 2000;

export const boards = store(new Map());
export const rowOf = (all, name, key) => all.get(`page.${name}`)?.get(key) ?? null;
export const useRow = (name, key) => boards.use((all) => rowOf(all, name, key));

// Calls `mount` once, when the host half has that part. It has none that a reference plugin beside it has.
export function whenOffered(ctx, part, mount) {
  let isMounted = false;
  const follow = () => {
    if (isMounted || !rowOf(boards.get(), "link", "link")?.[part]) return;
    isMounted = true;
    mount();
  };
  ctx.effect(() => boards.subscribe(follow));
  follow();
}

async function post(path, body, options) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), ...options };
  const response = await fetch(new URL(`../${path}`, import.meta.url), request);
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

export async function call(name, data, signal) {
  const answer = await post("call", { name, data }, { signal });
  if (answer.error) throw new Error(answer.error);
  return answer.data;
}

// A frame's { key, ticket }, or null.
export const signIn = () => post("sign-in", {}).catch(() => null);

// A call whose answer nobody waits for. It outlives the page.
export const tell = (name, data) => void post("call", { name, data }, { keepalive: true }).catch(() => {});

export function followBoards() {
  let seen = {};
  let reading;
  let pageLanguage = look.get().language;

  async function read(signal) {
    while (!signal.aborted) {
      let pause = RETRY_MS;
      try {
        const { instance, revision, changes, pauseMs } = await post("boards", { ...seen, pageLanguage }, { signal });
        const all = instance === seen.instance ? boards.get() : new Map();
        for (const [name, rows] of changes) all.set(name, new Map([...(all.get(name) ?? []), ...rows]));
        [seen, pause] = [{ instance, revision }, pauseMs];
        if (changes.length) boards.set(all);
      } catch {
        // The host is restarting, and says so itself.
      }
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  function restart() {
    reading?.abort();
    reading = new AbortController();
    if (!document.hidden) read(reading.signal);
  }

  // The host half writes headlines in this language, and would otherwise hear of a change only with the next read.
  const unsubscribe = look.subscribe(() => {
    if (look.get().language === pageLanguage) return;
    pageLanguage = look.get().language;
    restart();
  });

  restart();
  document.addEventListener("visibilitychange", restart);
  return () => {
    unsubscribe();
    reading.abort();
    document.removeEventListener("visibilitychange", restart);
  };
}
