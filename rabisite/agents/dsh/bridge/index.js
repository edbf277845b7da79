// The host half of the bridge. It decides nothing: it reports, relays, and does what rabisite asks.
import { serveAgents } from "./agent/index.js";
import { reportActivity } from "./host/activity.js";
import { autostart } from "./host/autostart.js";
import { Boards } from "./host/boards.js";
import { recordCancellations } from "./host/cancellations.js";
import { offerCommands } from "./host/commands.js";
import { answerExcerpts } from "./host/excerpts.js";
import { Language } from "./host/language.js";
import { Link } from "./host/link.js";
import { answerModelCalls } from "./host/models.js";
import { servePages } from "./host/pages.js";
import { answerPrompts } from "./host/prompts.js";
import { offerRecapCommand } from "./host/recap.js";
import { answerResources } from "./host/resources.js";
import { reportSessions } from "./host/sessions.js";
import { serveSpeech } from "./host/speech.js";
import { answerTranscripts } from "./host/transcripts.js";
import { announceTurns } from "./host/turns.js";
import { reportUsage } from "./host/usage.js";

export const name = "rabisite-bridge";
export const inject = ["agents", "sessions", "sessionController", "sessionProjections", "workspaceRegistry", "webServer", "connection"];

export function apply(ctx, config) {
  const link = new Link(config, () => ({ origins: [ctx.webServer.getOrigin()], executable: process.execPath }));
  const boards = new Boards(link);
  const sessions = reportSessions(ctx, link, reportActivity(ctx, link));
  const cancellations = recordCancellations(ctx, config);
  const language = new Language(ctx);
  const commands = offerCommands(ctx, link);
  answerPrompts(ctx, link, { sessions, cancellations, language, commands });
  announceTurns(ctx, link, sessions);
  reportUsage(ctx, link);
  answerTranscripts(ctx, link);
  answerExcerpts(ctx, link);
  answerModelCalls(ctx, link);
  answerResources(ctx, link, Boolean(config.agent));
  if (config.agent) serveAgents(ctx, link, boards, config.agent);
  if (config.recap) offerRecapCommand(ctx, link, boards);
  if (config.speech) serveSpeech(ctx, link, config.speech);
  servePages(ctx, link, boards, config, language);
  if (config.autostart) ctx.effect(() => autostart(link, boards, config.autostart));
  ctx.effect(() => link.keepOpen());
}
