// A subagent's permission, answered from the site while the terminal shows its dialog.
//
// For a subagent Claude Code shows no dialog until every hook has returned, so no hook may
// wait. The mod asks the site on the side instead. On an answer it gives the call up, which
// closes the dialog, and makes it again. That second time it has the answer ready.

import { HOOK } from "./line.js";

/** The subagents' calls that are under way, by id. */
const calls = new Map();

export function registerSubagents(on) {
  on("tool.call", { agentId: /./ }, async ($, e, next) => {
    const call = {};
    calls.set(e.tool_use_id, call);
    try {
      const result = await next(e);
      return call.decision ? await next(e) : result;
    } finally {
      calls.delete(e.tool_use_id);
    }
  });

  // This lies beneath the first. Returning early is what closes the dialog.
  on("tool.call", { agentId: /./, tool: /./ }, async ($, e, next) => {
    const call = calls.get(e.tool_use_id);
    if (!call || call.decision) return next(e);
    const givenUp = new Promise((resolve) => {
      call.giveUp = () => resolve({ deny: "It was answered in rabisite." });
    });
    try {
      return await Promise.race([next(e), givenUp]);
    } finally {
      stopAsking($, call);
    }
  });

  // Only this event has both the call's id and its input as the dialog shows it.
  on("tool.check", { agentId: /./ }, ($, e, next) => {
    const call = calls.get(e.tool_use_id);
    if (call) call.shown = keyOf(e.agentId, e.tool, e.input);
    return next(e);
  });

  // The terminal has allowed it, so a late answer must not run it again.
  on("tool.run", { agentId: /./ }, ($, e, next) => {
    const call = calls.get(e.tool_use_id);
    if (call) stopAsking($, call);
    return next(e);
  });

  on("classic.PermissionRequest", ($, e, next) => {
    const shown = keyOf(e.agent_id, e.tool_name, e.tool_input);
    const same = [...calls.values()].filter((each) => each.shown === shown);
    const answered = same.find((each) => each.decision && each.asked === shown);
    if (answered) {
      answered.asked = undefined;
      return { decision: answered.decision };
    }
    const call = same.find((each) => !each.asked && !each.isOver);
    if (call) ask($, call, e).catch(() => {});
    return next(e);
  });
}

async function ask($, call, request) {
  call.asked = call.shown;
  const { token } = await $.process.open({ argv: HOOK });
  call.token = token;
  if (call.isOver) return stopAsking($, call);
  await $.process.send({ token, text: JSON.stringify(request) });
  await $.process.end({ token });
  let printed = "";
  for (let piece; !(piece = await $.process.read({ token })).exit; ) {
    if (piece.stream === "stdout") printed += piece.text;
  }
  if (!printed || call.isOver) return;
  call.decision = JSON.parse(printed).hookSpecificOutput.decision;
  call.giveUp();
}

function stopAsking($, call) {
  call.isOver = true;
  if (call.token) $.process.close({ token: call.token }).catch(() => {});
}

function keyOf(agentId, tool, input) {
  return JSON.stringify([agentId, tool, input]);
}
