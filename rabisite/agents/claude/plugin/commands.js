// The slash commands that the site may offer, and running one.

import { current, tell } from "./line.js";
import { PICTURES_COMMAND } from "./pictures.js";
import { begin, mustWait } from "./prompts.js";

// Most of Claude Code's own open a dialog or print in the terminal, where nobody is.
const BUILT_IN = new Set([
  "batch",
  "clear",
  "code-review",
  "compact",
  "debug",
  "deep-research",
  "effort",
  "init",
  "rename",
  "run",
  "security-review",
  "simplify",
  "verify",
]);
const DIALOG_WITHOUT_ARGUMENTS = new Set(["effort"]);
const DESCRIPTION_LIMIT = 200;

export async function offerCommands($) {
  const { line } = current;
  const commands = await runnable($);
  const offered = JSON.stringify(commands);
  if (!line || line.offered === offered) return;
  line.offered = offered;
  await tell($, { commands }, line);
}

export async function runCommand($, { command, deliveryId }, sessionId) {
  const { name, arguments: args = "" } = command;
  const isListed = (await runnable($)).some((each) => each.name === name);
  if (!isListed) return { fault: "no_command" };
  if (!args && DIALOG_WITHOUT_ARGUMENTS.has(name)) {
    return { fault: "no_command", detail: `/${name} …` };
  }
  if (await mustWait($)) return { fault: "asleep" };
  const entry = { deliveryId, sessionId, mark: `/${name}` };
  return begin($, entry, () => $.command.run({ command: name, args }));
}

async function runnable($) {
  return (await $.command.list()).filter(canRun).map(({ name, description }) => {
    return { name, description: description.slice(0, DESCRIPTION_LIMIT) };
  });
}

function canRun({ name, source }) {
  if (source === "builtin") return BUILT_IN.has(name);
  // One without its plugin's name is a mod's own code, which draws in the terminal.
  if (source === "plugin") return name.includes(":") && name !== PICTURES_COMMAND;
  return true;
}
