// The usage windows and the context's fill. The status line has them too, but that is the user's.

import { current, tell } from "./line.js";

// `limits.py` has the same. A gateway's spend limit is no window.
const MINUTES = { five_hour: 5 * 60, seven_day: 7 * 24 * 60 };

export function registerGauges(on) {
  on("session.measure", async ($, e, next) => {
    await offerWindows($, e).catch(() => {});
    await offerContext($).catch(() => {});
    return next(e);
  });
}

/** No measurement follows a compaction or a change of model, so this is also called by the clock. */
export async function offerContext($) {
  const { line } = current;
  const { context } = await $.session.usage();
  const measured = `${context.tokens}/${context.window}`;
  if (!line || !context.window || line.measured === measured) return;
  line.measured = measured;
  const tokens = context.tokens ?? (await estimate($));
  await tell($, { gauges: { at: Date.now(), contextPercent: (100 * tokens) / context.window } }, line);
}

/** Only a reply renews them. Told again later, they would pass for newer than another session's. */
async function offerWindows($, { changed, rateLimits }) {
  if (!changed.includes("rateLimits") && !changed.includes("cost")) return;
  const windows = rateLimits
    .filter(({ kind }) => kind in MINUTES)
    .map(({ kind, percentUsed, resetsAt }) => {
      return { minutes: MINUTES[kind], usedPercent: percentUsed, resetsAt: Date.parse(resetsAt) || 0 };
    });
  if (windows.length) await tell($, { gauges: { at: Date.now(), windows } });
}

/** For a conversation that the model has not seen yet. It makes no request. */
async function estimate($) {
  const { context } = await $.session.usage({ breakdown: "summary" });
  return context.breakdown.totalTokens;
}
