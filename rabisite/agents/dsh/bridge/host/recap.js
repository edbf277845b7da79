// /recap as a command of the host, which answers in plain text, while rabisite's settings ask for one.
const BOARD = "page.recap";

export function offerRecapCommand(ctx, link, boards) {
  async function handler({ agent, signal }) {
    try {
      // rabisite gives up first, and says why.
      const timeoutMs = boards.get(BOARD, "settings").waitMs + 5000;
      const { ok, text } = await link.call("recap", agent.id, { signal, timeoutMs });
      return { kind: ok ? "success" : "error", text };
    } catch (error) {
      return { kind: "error", text: error.message };
    }
  }

  ctx.inject(["commands"], (its) => {
    let release = null;
    const follow = () => {
      if (boards.get(BOARD, "settings")?.hostCommand) release ??= its.commands.register({ name: "recap", description: "Recap this session", handler });
      else if (release) release = void release();
    };
    its.effect(() => boards.subscribe((name) => name === BOARD && follow()));
    follow();
  });
}
