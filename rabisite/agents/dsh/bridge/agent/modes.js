// Hides from a session in one of the modes the tools that mode.js would deny it.
export function hideOtherTools(ctx, { given }) {
  const undo = new WeakMap();

  function mask(agent) {
    if (!agent) return;
    undo.get(agent)?.();
    const allow = given.modes[ctx.agentPresets.composedPreset(agent.ctx)];
    undo.set(agent, allow && ctx.effect(() => agent.ctx.tools.restrict({ allow })));
  }

  ctx.on("agent/created", ({ agent }) => mask(agent));
  ctx.on("agent/disposed", ({ agent }) => void undo.get(agent)?.());
  // A blank session may change its mode, in either direction.
  ctx.on("agent-preset/selected", (id) => mask(ctx.agents.get(id)));
  ctx.agents.list().forEach(mask);
}
