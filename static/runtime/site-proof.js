// While the site is down, another program can take its port, and would get the cookie with a page's next request.
// So a page that has lost its socket first asks for a proof, without the cookie. rabisite/clients/proofs.py describes it.
const digest = document.querySelector('meta[name="proof-digest"]')?.content;
// A certificate is proof enough. On plain HTTP beyond this machine, a browser offers no cryptography.
const canAsk = Boolean(digest && location.protocol === "http:" && crypto.subtle);
const HOLDS_MS = 1000;
const PROOF_MS = 10_000;

let sureUntil = Infinity;

const hex = (bytes) => [...new Uint8Array(bytes)].map((each) => each.toString(16).padStart(2, "0")).join("");
const bytesOf = (text) => new TextEncoder().encode(text);

export const isSure = () => !canAsk || performance.now() < sureUntil;
export const noteConnected = () => (sureUntil = Infinity);
export const noteLost = () => (sureUntil = 0);
// The page has closed the socket itself, and from now on would not notice the site's end.
export const noteLeft = () => (sureUntil = Math.min(sureUntil, performance.now() + HOLDS_MS));

export async function isTheSite() {
  if (isSure()) return true;
  const [nonce, origin] = [hex(crypto.getRandomValues(new Uint8Array(16))), location.origin];
  const key = await crypto.subtle.importKey("raw", bytesOf(digest), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signed = async (signer) => hex(await crypto.subtle.sign("HMAC", key, bytesOf(`${signer} ${nonce} ${origin}`)));
  const query = new URLSearchParams({ nonce, claim: await signed("caller"), origin });
  const asked = fetch(`/agent/proof?${query}`, { credentials: "omit", signal: AbortSignal.timeout(PROOF_MS) });
  if ((await asked.then((response) => response.text()).catch(() => "")) !== (await signed("site"))) return false;
  sureUntil = Math.max(sureUntil, performance.now() + HOLDS_MS);
  return true;
}

document.addEventListener("htmx:confirm", (event) => {
  if (isSure()) return;
  event.preventDefault();
  isTheSite().then((isIt) => (isIt ? event.detail.issueRequest(true) : htmx.trigger(event.detail.elt, "htmx:sendError")));
});
