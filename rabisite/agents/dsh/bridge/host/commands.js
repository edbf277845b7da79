// What `/` offers in a session: the commands of the host and its plugins, and skills.
import { setTimeout as pause } from "node:timers/promises";
import { LinkError } from "./link.js";

// Its work is done by the page in which it was typed.
const ONLY_IN_A_PAGE = "@deepseek-ai/dsh-session-log-export";
// A mistake shows at once. A compaction takes far longer, and ends in the conversation.
const OBJECTION_MS = 1000;
const LISTING_MS = 20_000;

export function offerCommands(ctx, link) {
  async function agentOf(sessionId) {
    const { agent, error } = await ctx.sessionController.resolveAgent(sessionId);
    if (error) throw error;
    return agent;
  }

  // A session's mode decides which it has, so the session has to be loaded.
  async function commandsOf(sessionId) {
    const agent = await agentOf(sessionId);
    const all = ctx.get("commands")?.list(agent) ?? [];
    return all.filter((each) => each.definitionId !== ONLY_IN_A_PAGE);
  }

  async function skillsOf(sessionId) {
    const signal = AbortSignal.timeout(LISTING_MS);
    const found = await ctx.get("sessionSkillCatalog")?.list({ sessionId }, signal);
    return found?.skills ?? [];
  }

  const has = (listed, name) => listed.some((each) => each.name === name);

  link.answer("commands", async ({ sessionId }) => {
    const commands = await commandsOf(sessionId);
    const skills = (await skillsOf(sessionId)).filter(({ name }) => !has(commands, name));
    return [...commands, ...skills].map(({ name, description }) => ({ name, description }));
  });

  return {
    async isSkill({ sessionId, name }) {
      if (has(await commandsOf(sessionId), name)) return false;
      return has(await skillsOf(sessionId), name);
    },

    async run({ sessionId, name, text }) {
      if (!has(await commandsOf(sessionId), name)) {
        throw new LinkError("no-command", "There is no such command.");
      }
      const { signal } = new AbortController(); // It outlasts rabisite's call.
      const running = ctx.get("commands").execute(await agentOf(sessionId), text, [], signal);
      const done = await Promise.race([running, pause(OBJECTION_MS, null, { ref: false })]);
      if (done === undefined) throw new LinkError("no-command", "The host cannot read it.");
      if (done?.result.kind === "error") throw new LinkError("refused", done.result.text);
    },
  };
}
