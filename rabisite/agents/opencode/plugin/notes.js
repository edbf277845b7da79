// A file that says which sessions this process has open, and what each is doing.
//
// OpenCode keeps that in memory only. With the file, a site that was down or has missed
// an event still knows the truth. `notes.py` reads it.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const dataHome = process.env.XDG_DATA_HOME || path.join(os.homedir(), ".local/share");
const databaseName = process.env.OPENCODE_DB || "opencode.db";

export const DATABASE = path.resolve(dataHome, "opencode", databaseName);
const FOLDER = path.join(path.dirname(DATABASE), "rabisite");
const RETRY_MILLISECONDS = 500;

export class Notes {
  // One process loads the plugin once for each folder that it works in.
  #file = path.join(FOLDER, `${process.pid}-${randomUUID()}.json`);
  #retry;
  #isClosed = false;

  constructor() {
    removeThoseOfTheDead();
    this.write([]); // Even an empty file shows that this process has the plugin.
  }

  close() {
    this.#isClosed = true;
    this.write([]);
  }

  /** Whether any terminal has this session open. */
  isOpenAnywhere(id) {
    try {
      removeThoseOfTheDead();
      const names = fs.readdirSync(FOLDER).filter((name) => name.endsWith(".json"));
      return names.flatMap(sessionsIn).some((session) => session.id === id);
    } catch {
      return false;
    }
  }

  write(sessions) {
    clearTimeout(this.#retry);
    try {
      if (this.#isClosed) return fs.rmSync(this.#file, { force: true });
      const draft = `${this.#file}.new`;
      fs.mkdirSync(FOLDER, { recursive: true });
      fs.writeFileSync(draft, JSON.stringify({ pid: process.pid, sessions }));
      fs.renameSync(draft, this.#file);
    } catch {
      // Windows refuses while the site reads the file. An old note must not stay.
      this.#retry = setTimeout(() => this.write(sessions), RETRY_MILLISECONDS).unref();
    }
  }
}

function sessionsIn(name) {
  return JSON.parse(fs.readFileSync(path.join(FOLDER, name), "utf8")).sessions;
}

function removeThoseOfTheDead() {
  if (!fs.existsSync(FOLDER)) return;
  for (const name of fs.readdirSync(FOLDER)) {
    try {
      process.kill(Number.parseInt(name), 0); // Signal 0 only asks whether it is there.
    } catch (error) {
      if (error.code === "ESRCH") fs.rmSync(path.join(FOLDER, name), { force: true });
    }
  }
}
