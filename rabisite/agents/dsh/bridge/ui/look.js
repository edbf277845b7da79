// The host's theme and language, and the words that the bridge must have while rabisite is down.
import { store } from "./kit.js";

const WORDS = {
  plan: ["Plan", "计划"],
  openPlan: ["Show the plan", "查看计划"],
  waiting: ["Waiting for you", "等你处理"],
  plans: ["Rabi plans", "Rabi 计划"],
  connecting: ["Connecting to rabisite…", "正在连接 rabisite…"],
  down: ["rabisite is not running", "rabisite 未运行"],
  downFix: ["Start it with this command. This tab then comes back by itself.", "用下面的命令启动，此页会自动恢复。"],
  token: ["rabisite does not know this bridge", "rabisite 不认识此桥接"],
  tokenFix: ["Its token is wrong, or was withdrawn. Install the bridge again:", "令牌有误或已被撤销。请重新安装桥接："],
  version: ["The bridge and rabisite are of different versions", "桥接与 rabisite 的版本不一致"],
  versionFix: ["Run this command, then restart DSH:", "请运行下面的命令，然后重启 DSH："],
  second: ["Another DSH is already connected", "已有另一个 DSH 连接"],
  secondFix: ["It uses the same DSH_HOME. Stop one of the two, or give each a folder of its own.", "它使用相同的 DSH_HOME。请停止其中一个，或为每个 DSH 使用单独的目录。"],
  failure: ["It could not be started:", "自动启动失败："],
  stale: ["May be out of date.", "可能不是最新状态。"],
  expand: ["Show the message", "展开消息"],
  fold: ["Fold", "收起"],
  original: ["View original message", "查看原始消息"],
  locate: ["Locate Agent", "定位 Agent"],
  located: ["Opened in its own window.", "已在其窗口中打开。"],
  recap: ["Recap", "回顾"],
  recapHelp: ["The task, the progress and the next action, in a few lines", "用几句话说明任务、进展和下一步"],
  recapSettings: ["Turn off automatic recaps", "关闭自动回顾"],
  ownWords: ["In your own words", "用你自己的话回答"],
  dismiss: ["Dismiss", "关闭"],
  noSession: ["This host has no session with that id.", "此宿主中没有该 ID 的会话。"],
};

export const look = store({ theme: "", language: "en" });
export const word = (key) => WORDS[key][look.get().language === "zh" ? 1 : 0];

// Gives `t`, which takes the key of one of the words above, or a text that rabisite sent in both languages.
export function useWords() {
  const language = look.use((whole) => whole.language);
  return (text) => (typeof text === "string" ? word(text) : text?.[language]);
}

export function followLook(ctx) {
  const follow = (service, read) => ctx.inject([service], (its) => {
    const update = () => look.set({ ...look.get(), ...read(its) });
    its.on(`${service}/change`, update);
    update();
  });
  follow("theme", ({ theme }) => ({ theme: theme.getTheme().active.colorScheme }));
  follow("locale", ({ locale }) => ({ language: locale.getLocale().active.startsWith("zh") ? "zh" : "en" }));
}
