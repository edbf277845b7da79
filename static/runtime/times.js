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

export function showTimes() {
  for (const time of document.querySelectorAll("time[data-style]")) {
    const moment = new Date(time.dateTime);
    const text = time.dataset.style === "date" ? date.format(moment) : ago(moment);
    if (time.textContent !== text) time.textContent = text;
    time.title = date.format(moment);
  }
}

setInterval(showTimes, 30_000);
try {
  // Admin draws its times on the server.
  const zone = encodeURIComponent(date.resolvedOptions().timeZone);
  document.cookie = `rabisite_zone=${zone}; path=/; max-age=31536000; samesite=lax`;
} catch {
  // A sandboxed iframe has no cookies.
}
