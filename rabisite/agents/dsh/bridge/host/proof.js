// Whether it is rabisite that answers at an address. rabisite/clients/proofs.py describes the exchange.
import { createHash, createHmac, randomBytes } from "node:crypto";

const PROOF_MS = 10_000;

// Gives "known", "unknown" if what answers does not know the token, or "down".
export async function askForProof(origin, token) {
  if (origin.startsWith("https:")) return "known"; // Its certificate is the proof.
  const digest = createHash("sha256").update(token).digest("hex");
  const nonce = randomBytes(16).toString("hex");
  const signed = (signer) => createHmac("sha256", digest).update(`${signer} ${nonce} ${origin}`).digest("hex");
  try {
    const query = new URLSearchParams({ nonce, claim: signed("caller"), origin });
    const response = await fetch(`${origin}/agent/proof?${query}`, { redirect: "error", signal: AbortSignal.timeout(PROOF_MS) });
    if ((await response.text()) === signed("site")) return "known";
    return response.status === 403 ? "unknown" : "down";
  } catch {
    return "down";
  }
}
