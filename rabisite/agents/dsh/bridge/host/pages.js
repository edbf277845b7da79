// What the host's pages ask of the bridge. rabisite sends no CORS headers, so they cannot ask it themselves.
// The host admits only its signed-in pages to these routes.
import { readdirSync, readFileSync } from "node:fs";
import { readText } from "./link.js";

const HOLD_MS = 20_000;
const HELD_AT_ONCE = 3; // A browser has six connections to an origin, for all its tabs.
const CROWDED_PAUSE_MS = 1000;
const LOOKING_MS = HOLD_MS + 5000;
const UI = new URL("../ui/", import.meta.url);
const TYPES = { js: "text/javascript", css: "text/css" };

const isForPages = (name) => name.startsWith("page.");

export function servePages(ctx, link, boards, config, language) {
  const origins = new Set();
  let held = 0;
  let lookingTimer = null;

  const route = (path, method, fetch) => ctx.connection.fetch.register({ path: `/api/rabisite/${path}`, methods: [method], requestBody: "buffered", fetch });
  const showLink = () => boards.post("page.link", { link: { state: link.state, address: link.address, commands: config.commands, recap: config.recap, speech: config.speech } });

  function noteVisit(origin) {
    if (origin && !origins.has(origin) && origins.size < 8) {
      origins.add(origin);
      link.tell("origin", origin);
    }
    if (!lookingTimer) link.tell("looking", true);
    clearTimeout(lookingTimer);
    lookingTimer = setTimeout(() => {
      lookingTimer = null;
      link.tell("looking", false);
    }, LOOKING_MS).unref();
  }

  async function nextChange(signal) {
    const { promise, resolve } = Promise.withResolvers();
    const timer = setTimeout(resolve, HOLD_MS).unref();
    const unsubscribe = boards.subscribe((name) => isForPages(name) && resolve());
    signal.addEventListener("abort", resolve);
    held += 1;
    await promise;
    held -= 1;
    clearTimeout(timer);
    unsubscribe();
  }

  route("boards", "POST", async (request) => {
    const { instance, revision, pageLanguage } = await request.json();
    if (typeof pageLanguage === "string") language.ofPage = pageLanguage;
    noteVisit(request.headers.get("origin"));
    const changes = () => boards.changedSince(instance === link.instance ? revision : 0, isForPages);
    const isCrowded = held >= HELD_AT_ONCE;
    if (!isCrowded && !changes().length) await nextChange(request.signal);
    return Response.json({ instance: link.instance, revision: boards.revision, changes: changes(), pauseMs: isCrowded ? CROWDED_PAUSE_MS : 0 });
  });

  route("call", "POST", async (request) => {
    const { name, data } = await request.json();
    try {
      return Response.json({ data: await link.call(`page.${name}`, data, { signal: request.signal, timeoutMs: 150_000 }) });
    } catch (error) {
      return Response.json({ error: error.message });
    }
  });

  // Gives null where a frame has to ask its user: rabisite is away, or on another machine.
  route("sign-in", "POST", async (request) => {
    try {
      return Response.json(await link.call("signInFrame", readText(config.frameSecretFile), { signal: request.signal }));
    } catch {
      return Response.json(null);
    }
  });

  for (const file of readdirSync(UI)) {
    const body = readFileSync(new URL(file, UI));
    const headers = { "Content-Type": `${TYPES[file.split(".").pop()]}; charset=utf-8`, "Cache-Control": "no-cache" };
    route(`ui/${file}`, "GET", () => new Response(body, { headers }));
  }

  showLink();
  link.on("state", showLink);
  link.on("welcome", () => {
    for (const origin of origins) link.tell("origin", origin);
    if (lookingTimer) link.tell("looking", true);
  });
  link.answer("show", ({ sessionId }) => {
    boards.post("page.show", { session: { sessionId, at: Date.now() } });
    return lookingTimer !== null;
  });
  ctx.effect(() => () => clearTimeout(lookingTimer));
}
