// The Rabi tools, each forwarded with its session, and the rule that keeps the shell from standing in for them.
const UNCERTAIN = "The request may have taken effect. Read it back before anything else.";
const RESULT = {
  type: "object",
  properties: { text: { type: "string" }, images: { type: "array", items: { type: "object", additionalProperties: true } } },
  required: ["text", "images"],
  additionalProperties: false,
};

// The request has had its effect, so an image that the host refuses is no failure of the call.
async function withImages(ctx, { text, images = [] }) {
  if (!images.length) return { text, images };
  try {
    const saved = await ctx.get("attachments").saveImages(images.map(({ mediaType, data }) => ({ mediaType, data: Buffer.from(data, "base64") })));
    return { text, images: JSON.parse(JSON.stringify(saved)) };
  } catch (error) {
    return { text: `${text}\nThe host could not take its images: ${error.message}`, images: [] };
  }
}

export function offerTools(ctx, { link, given, policy }) {
  for (const tool of given.tools) {
    ctx.tools.register({
      ...tool,
      output: { schema: RESULT, render: (_arguments, { text, images }) => [{ type: "text", text }, ...images.map((attachment) => ({ type: "image", attachment }))] },
      async execute(args, { agent, callId, signal }) {
        const call = { name: tool.name, arguments: args, callId, sessionId: agent?.id, cwd: agent?.session.header.cwd };
        const answer = await link.call("tool", call, { signal, timeoutMs: policy().toolMs }).catch((error) => {
          throw new Error(`${error.message} ${error.wasSent ? UNCERTAIN : "Nothing was sent."}`);
        });
        if (answer.mistake) throw new Error(answer.mistake);
        return withImages(ctx, answer);
      },
    });
  }
  ctx.tools.guard(({ name, arguments: args }) => {
    const rule = policy().shellRule;
    const text = rule?.tools.includes(name) ? String(JSON.stringify(args)).toLowerCase() : "";
    return rule?.phrases.some((phrase) => text.includes(phrase)) ? rule.reason : undefined;
  });
}
