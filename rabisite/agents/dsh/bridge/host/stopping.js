// Ending a turn for good. The host's own Stop leaves subagents at work, and their news
// or a background job's would then start the next turn.
const NEWS = ["tool-jobs", "subagent-settled", "agent-message"];

export function stopper(ctx) {
  const held = new Map(); // agent → the function that lets news wake it again

  // News still enters the inbox, so the model has it with the next prompt.
  function hold(agent) {
    if (held.has(agent)) return;
    const { send } = agent;
    agent.send = (message, target, wakes) => {
      if (NEWS.includes(message.source?.kind)) return send.call(agent, message, "next-step", false);
      if (wakes) release(agent);
      return send.call(agent, message, target, wakes);
    };
    held.set(agent, () => (agent.send = send));
  }

  function release(agent) {
    held.get(agent)?.();
    held.delete(agent);
  }

  function subagentsOf(sessionId) {
    const own = ctx.agents.list().filter(({ session: { header } }) => {
      return header.origin === "subagent" && header.parentSession === sessionId;
    });
    return own.flatMap((each) => [each, ...subagentsOf(each.id)]);
  }

  ctx.on("agent/disposed", ({ agent }) => release(agent));
  ctx.effect(() => () => [...held.keys()].forEach(release));

  return async function stop(sessionId) {
    const agent = ctx.agents.get(sessionId);
    if (agent) hold(agent);
    await ctx.sessionController.cancel({ sessionId });
    for (const each of subagentsOf(sessionId)) each.cancel({ kind: "user" }, { keepInbox: true });
  };
}
