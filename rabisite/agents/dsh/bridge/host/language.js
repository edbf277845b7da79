// The language of the host's user. Without a setting the host follows the browser, which only a page can report.
export class Language {
  ofPage = "en";
  #ctx;

  constructor(ctx) {
    this.#ctx = ctx;
  }

  get current() {
    const locale = this.#setting() ?? this.ofPage;
    return locale.startsWith("zh") ? "zh" : "en";
  }

  #setting() {
    try {
      const sections = this.#ctx.get("settings").describe();
      return sections.find((section) => section.ns === "locale").value.preference;
    } catch {
      return undefined; // A host without this setting must still get its prompts.
    }
  }
}
