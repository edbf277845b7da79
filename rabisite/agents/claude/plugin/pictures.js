// A message with pictures.
//
// A mod's prompt can have none. But Claude Code attaches the files that a command's text
// mentions, so the words go as the arguments of a command which mentions the pictures.

export const PICTURES_COMMAND = "rabisite:reply";

let mentions = "";

export function registerPictures(on) {
  on("skill.prompt", { skill: "rabisite:reply" }, ($, e, next) => {
    return mentions ? { text: mentions } : next(e);
  });
  on("command.describe", { command: "rabisite:reply" }, async ($, e, next) => {
    return { ...(await next(e)), isHidden: true };
  });
}

export async function submitWithPictures($, text, pictures) {
  const folder = (await $.process.hookEnv()).CLAUDE_PLUGIN_DATA;
  const paths = [];
  try {
    for (const { mediaType, data } of pictures) {
      const path = `${folder}/${crypto.randomUUID()}.${mediaType.split("/")[1]}`;
      await $.fs.write(path, { base64: data });
      paths.push(path);
    }
    mentions = paths.map((path) => `@"${path}"`).join("\n");
    return await $.command.run({ command: PICTURES_COMMAND, args: text });
  } finally {
    mentions = "";
    for (const path of paths) await $.fs.remove(path).catch(() => {});
  }
}
