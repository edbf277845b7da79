// After a 429 OpenCode waits as long as the provider says, even for days, and then goes on.

// A limit of so many requests a minute, and OpenCode's own pauses, are shorter. `allowance.py` has the same.
const LONG_WAIT_MILLISECONDS = 90_000;

/** When OpenCode will try again, if the status says that it waits for a limit. Otherwise 0. */
export function longWaitIn({ type, next, action }) {
  if (type !== "retry") return 0;
  if (action || next - Date.now() > LONG_WAIT_MILLISECONDS) return next;
  return 0;
}
