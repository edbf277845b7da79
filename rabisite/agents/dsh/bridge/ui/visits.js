// Which plan each session's tab shows: its current one, or for as long as the user stays, one that they chose.
import { store } from "./kit.js";

const strayed = new Set(); // Sessions whose tab has gone to a plan by its name.
let count = 0;

export const visits = store(new Map()); // By session: { plan, number }. Another number is a fresh page.
export const toOpen = store(null); // The session whose tab is to open when it is on screen.

function visit(sessionId, plan) {
  noteStraying(sessionId, Boolean(plan));
  visits.set(new Map(visits.get()).set(sessionId, { plan, number: ++count }));
}

export function noteStraying(sessionId, hasStrayed) {
  strayed[hasStrayed ? "add" : "delete"](sessionId);
}

export function showPlan(sessionId, roleId, planId) {
  visit(sessionId, { roleId, planId });
  toOpen.set(sessionId);
}

export function backToCurrent(sessionId) {
  if (strayed.has(sessionId)) visit(sessionId, null);
}
