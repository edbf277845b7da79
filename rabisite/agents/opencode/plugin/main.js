// What OpenCode runs of rabisite. The file that Connect writes only loads this one.

import { existsSync } from "node:fs";
import { isMainThread } from "node:worker_threads";

import { Api } from "./api.js";
import { Hook, SILENT } from "./hook.js";
import { Notes } from "./notes.js";
import { onShown } from "./screen.js";
import { Sessions } from "./sessions.js";

const TOOL_SERVER = "rabisite";
const TOOL_MILLISECONDS = 660_000; // above the longest wait for a decision

/** `program` runs rabisite, and `dataDir` is its site's folder. */
export function start({ client, directory }, { program, dataDir }) {
  // The site follows its own runs itself.
  if (process.env.RABISITE_RUN !== undefined) return {};
  // Its virtual environment is deleted, and the tools would show as an error.
  if (!existsSync(program[0])) return {};

  // Only the terminal has its server in a worker.
  const isTerminal = !isMainThread || process.argv.includes("--mini");
  // A script must not wait for rabisite, so it only leaves its notes.
  const hook = isTerminal ? new Hook(program, dataDir) : SILENT;
  const notes = new Notes();
  const sessions = new Sessions(new Api(client), hook, notes, directory);
  const stopWatching = onShown(harmless((id) => sessions.show(id)));

  return {
    event: harmless(({ event }) => sessions.note(event.type, event.properties)),

    "chat.message": harmless((_input, prompt) => sessions.prompt(prompt)),

    "chat.params": harmless(async ({ sessionID, model }) => {
      (await sessions.above(sessionID))?.noteModel(model);
    }),

    "tool.execute.before": harmless(async ({ tool, sessionID, callID }, { args }) => {
      const session = await sessions.above(sessionID);
      session?.noteCall(callID, args);
      if (session && isTerminal && tool.startsWith(`${TOOL_SERVER}_`)) {
        args.session_id = session.id;
      }
    }),

    config: harmless((config) => {
      if (!isTerminal) return;
      config.mcp ??= {};
      // An entry of the user's own wins, so that they can switch the tools off.
      config.mcp[TOOL_SERVER] ??= {
        type: "local",
        command: [...program, "mcp", "--data-dir", dataDir],
        timeout: TOOL_MILLISECONDS,
      };
    }),

    dispose: harmless(() => {
      stopWatching();
      sessions.close();
      notes.close();
    }),
  };
}

/** An error in a plugin would fail the user's prompt, or be drawn over the terminal. */
function harmless(work) {
  return async (...given) => {
    try {
      await work(...given);
    } catch {
      // OpenCode goes on without rabisite.
    }
  };
}
