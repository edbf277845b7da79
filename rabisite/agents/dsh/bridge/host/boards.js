// The bridge's copy of the tables that rabisite posts. It outlives the connection.
export class Boards {
  revision = 0;
  #boards = new Map();
  #listeners = new Set();

  constructor(link) {
    link.on("board", ({ name, rows, only }) => {
      const kept = only && new Set(only);
      const dropped = kept ? [...this.#rowsOf(name).keys()].filter((key) => !kept.has(key)) : [];
      this.post(name, { ...Object.fromEntries(dropped.map((key) => [key, null])), ...rows });
    });
  }

  get(name, key) {
    return this.#rowsOf(name).get(key)?.value ?? undefined;
  }

  // A null stays as a row, so that a reader hears of the removal.
  post(name, rows) {
    this.revision += 1;
    for (const [key, value] of Object.entries(rows)) this.#rowsOf(name).set(key, { value, revision: this.revision });
    for (const listener of [...this.#listeners]) listener(name, rows);
  }

  changedSince(revision, isWanted) {
    const changed = (rows) => [...rows].filter(([, row]) => row.revision > revision).map(([key, row]) => [key, row.value]);
    return [...this.#boards].filter(([name]) => isWanted(name)).map(([name, rows]) => [name, changed(rows)]).filter(([, rows]) => rows.length);
  }

  subscribe(listener) {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #rowsOf(name) {
    if (!this.#boards.has(name)) this.#boards.set(name, new Map());
    return this.#boards.get(name);
  }
}
