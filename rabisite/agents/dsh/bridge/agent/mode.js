// A row of each mode. It denies every other tool, whenever that was registered, and depends on nothing else.
export const inject = ["tools"];

export function apply(ctx, { allow }) {
  ctx.tools.guard(({ name }) => (allow.includes(name) ? undefined : `This mode has only these tools: ${allow.join(", ")}.`));
}
