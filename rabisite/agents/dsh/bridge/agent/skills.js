// The workspace's skills, and the one that ships with the bridge.
const PROVIDER = "rabisite";
const RANK = 550; // After the user's own skills of the same name.
const RETRY_MS = 2000;
const VALID_NAME = /^[a-z0-9]+(-[a-z0-9]+)*$/; // The host fails the turn over any other.

const candidate = ({ name, description }, cwd) => ({
  name,
  description,
  invocation: { modelInvocable: true, userInvocable: true },
  source: PROVIDER,
  provider: PROVIDER,
  rank: RANK,
  locator: { cwd },
});

export function offerSkills(ctx, { link, boards, given, policy }) {
  const known = new Map(); // cwd → the last list that rabisite gave
  let timer = null;
  let expiresAt = Infinity;

  ctx.skills.registerProvider((control) => {
    function expire() {
      clearTimeout(timer);
      expiresAt = Infinity;
      control.invalidate();
    }

    function expireIn(delay) {
      if (Date.now() + delay >= expiresAt) return;
      clearTimeout(timer);
      expiresAt = Date.now() + delay;
      timer = setTimeout(expire, delay).unref();
    }

    ctx.effect(() => boards.subscribe((name) => name === "agent" && expire()));
    return {
      name: PROVIDER,
      // Always "complete": anything else makes the host withhold every provider's skills. So a failure keeps
      // the last list, and is asked again soon.
      async list({ cwd, signal }) {
        const { skillMs, hookMs } = policy();
        try {
          if (link.isStalled) throw new Error("stalled");
          known.set(cwd, cwd && skillMs ? await link.call("skills", cwd, { signal, timeoutMs: hookMs }) : []);
          if (skillMs) expireIn(skillMs);
        } catch {
          expireIn(Math.min(skillMs, RETRY_MS));
        }
        const valid = (known.get(cwd) ?? []).filter((each) => VALID_NAME.test(each.name) && each.description);
        return { complete: true, candidates: [given.skill, ...valid].map((each) => candidate(each, cwd)) };
      },
      async get(chosen, options) {
        const wanted = { cwd: chosen.locator.cwd, name: chosen.name };
        const content = chosen.name === given.skill.name ? given.skill.content : await link.call("skill", wanted, { signal: options?.signal, timeoutMs: policy().toolMs });
        return content === null ? undefined : { ...chosen, content };
      },
    };
  });
  ctx.effect(() => () => clearTimeout(timer));
}
