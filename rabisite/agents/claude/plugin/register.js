// rabisite's mod for Claude Code. It lets the site speak in this terminal as its user.
//
// A mod has no Node, and reaches everything through `$`. Connect copies these files into
// Claude Code's folder, and writes `settings.js` beside them.

import { registerAttachments } from "./attachments.js";
import { offerCommands } from "./commands.js";
import { offerContext, registerGauges } from "./gauges.js";
import { follow } from "./listener.js";
import { registerPictures } from "./pictures.js";
import { registerPrompts } from "./prompts.js";
import { registerStop } from "./stop.js";
import { registerSubagents } from "./subagents.js";

const LOOK_MILLISECONDS = 5000;

export function register(on) {
  on("session.start", async ($, e, next) => {
    // A script must not wait for rabisite, and the site follows its own runs itself.
    if (!e.isInteractive) return next(e);
    registerAttachments(on);
    registerGauges(on);
    registerPictures(on);
    registerPrompts(on);
    registerStop(on);
    registerSubagents(on);
    // After /clear, /resume or /branch the terminal has another session.
    on("classic.SessionStart", async ($, e, next) => {
      await look($);
      return next(e);
    });
    // No event says that the user has written a new command.
    $.clock.every(LOOK_MILLISECONDS, () => look($));
    await look($);
    return next(e);
  });
}

async function look($) {
  try {
    await follow($);
    await offerCommands($);
    await offerContext($);
  } catch {
    // rabisite has been deleted, and Claude Code goes on without it.
  }
}
