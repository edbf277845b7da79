// rabisite's speech routes, on the host and behind its sign-in. Nothing of the host's cookie is passed on.
import http from "node:http";
import https from "node:https";
import { askForProof } from "./proof.js";

const SENT = ["content-type", "content-length", "accept-language"];
const RETURNED = ["content-type", "content-length"];
const DOWN = { en: "rabisite is not running.", zh: "rabisite 未运行。" };

const only = (headers, names) => Object.fromEntries(names.filter((name) => name in headers).map((name) => [name, headers[name]]));

function refuse(response, status, reason, message) {
  if (response.headersSent) return void response.destroy();
  response.writeHead(status, { "Content-Type": "application/json", "Cache-Control": "no-store" });
  response.end(JSON.stringify({ ok: false, reason, message }));
}

export function serveSpeech(ctx, link, paths) {
  // Not fetch, which gives up after five minutes whatever rabisite's own limit is.
  async function passOn(path, request, response) {
    const rejection = ctx.connection.requestRejection(request);
    if (rejection) return refuse(response, rejection, "bad-request", rejection === 401 ? "Sign in to the host first." : "This request came from another site.");
    const down = () => refuse(response, 200, "unreachable", DOWN[request.headers["accept-language"]?.slice(0, 2)] ?? DOWN.en);
    const { address, token } = link;
    if (!link.isConnected || (await askForProof(address, token)) !== "known") return down();
    const headers = { ...only(request.headers, SENT), Authorization: `Bearer ${token}` };
    const onward = (address.startsWith("https") ? https : http).request(address + path, { method: request.method, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, { ...only(answer.headers, RETURNED), "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff" });
      answer.on("error", down).pipe(response);
    });
    onward.on("error", down);
    response.on("close", () => onward.destroy());
    request.pipe(onward);
  }

  for (const path of paths) ctx.effect(() => ctx.webServer.register({ kind: "exact", path, handler: (request, response) => passOn(path, request, response) }));
}
