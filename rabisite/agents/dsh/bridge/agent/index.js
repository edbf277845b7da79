// What a model gets of Rabi. rabisite supplies every text and decision; the limits are data, and hold without it.
import { supplyContext } from "./context.js";
import { forwardHooks } from "./hooks.js";
import { hideOtherTools } from "./modes.js";
import { offerSkills } from "./skills.js";
import { offerTools } from "./tools.js";

export function serveAgents(ctx, link, boards, given) {
  const policy = () => boards.get("agent", "policy") ?? given.policy;
  const part = (services, mount) => ctx.inject(services, (its) => void mount(its, { link, boards, given, policy }));
  part(["tools", "agentPresets", "agents"], (its, shared) => {
    offerTools(its, shared);
    hideOtherTools(its, shared); // It must come second: the host refuses to allow a tool that it does not know.
  });
  part(["systemPrompt"], supplyContext);
  part(["skills"], offerSkills);
  part(["tools"], forwardHooks);
}
