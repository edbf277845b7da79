// Waiting that never keeps OpenCode from quitting.

const FIRST_MILLISECONDS = 1000;
const LONGEST_MILLISECONDS = 10_000;

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds).unref());
}

/** Before trying again. It grows, because each try starts a process. */
export function pauseAfter(failures) {
  return pause(Math.min(failures * FIRST_MILLISECONDS, LONGEST_MILLISECONDS));
}
