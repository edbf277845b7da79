// The Rabi tools, each forwarded with its session, and the rule that keeps the shell from standing in for them.
const UNCERTAIN = "The request may have taken effect. Read it back before anything else.";

export function offerTools(ctx, { link, given, policy }) {
  for (const tool of given.tools) {
    ctx.tools.register({
      ...tool,
      output: { schema: { type: "string" }, render: (_arguments, text) => [{ type: "text", text }] },
      async execute(args, { agent, callId, signal }) {
        const call = { name: tool.name, arguments: args, callId, sessionId: agent?.id, cwd: agent?.session.header.cwd };
        const answer = await link.call("tool", call, { signal, timeoutMs: policy().toolMs }).catch((error) => {
          throw new Error(`${error.message} ${error.wasSent ? UNCERTAIN : "Nothing was sent."}`);
        });
        if (answer.mistake) throw new Error(answer.mistake);
        return answer.text;
      },
    });
  }
  ctx.tools.guard(({ name, arguments: args }) => {
    const rule = policy().shellRule;
    const text = rule?.tools.includes(name) ? String(JSON.stringify(args)).toLowerCase() : "";
    return rule?.phrases.some((phrase) => text.includes(phrase)) ? rule.reason : undefined;
  });
}
