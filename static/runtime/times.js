// Times in the reader's own zone and language.
const language = document.documentElement.lang;
const date = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
const distance = new Intl.RelativeTimeFormat(language, { numeric: "auto", style: "short" });
const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60]];

function ago(moment) {
  const seconds = (moment - Date.now()) / 1000;
  if (Math.abs(seconds) > 14 * 86_400) return moment.toLocaleDateString(language, { dateStyle: "medium" });
  const [unit, length] = UNITS.find(([, each]) => Math.abs(seconds) >= each) ?? ["second", Infinity];
  return distance.format(Math.trunc(seconds / length), unit);
}

function length(moment, unitDisplay, units) {
  const seconds = Math.max(0, (Date.now() - moment) / 1000);
  const [unit, size] = units.find(([, each]) => seconds >= each) ?? [];
  if (!unit) return distance.format(0, "second");
  return Math.trunc(seconds / size).toLocaleString(language, { style: "unit", unit, unitDisplay });
}

const STYLES = {
  ago,
  date: (moment) => date.format(moment),
  age: (moment) => length(moment, "narrow", UNITS),
  for: (moment) => length(moment, "short", [...UNITS, ["second", 1]]),
};

export function showTimes(selector = "time[data-style]") {
  for (const time of document.querySelectorAll(selector)) {
    const moment = new Date(time.dateTime);
    const text = STYLES[time.dataset.style](moment);
    if (time.textContent !== text) time.textContent = text;
    if (time.title !== date.format(moment)) time.title = date.format(moment);
  }
}

setInterval(showTimes, 30_000);
setInterval(() => document.hidden || showTimes('time[data-style="for"]'), 1000);
try {
  // Admin draws its times on the server.
  const zone = encodeURIComponent(date.resolvedOptions().timeZone);
  document.cookie = `rabisite_zone=${zone}; path=/; max-age=31536000; samesite=lax`;
} catch {
  // A sandboxed iframe has no cookies.
}
