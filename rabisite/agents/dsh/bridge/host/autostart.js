// Starts rabisite if it is not running when the host starts, and stops what it started with the host.
import { spawn } from "node:child_process";

export function autostart(link, boards, { command, folder }) {
  let child = null;
  let isDue = true;
  const stop = () => child?.kill();
  const fail = (reason) => boards.post("page.link", { failure: reason });

  link.on("state", (state) => {
    if (state === "connected") fail(null);
    if (!isDue) return;
    isDue = false;
    if (state !== "down") return;
    // Its standard output holds a sign-in link, so only its errors are read.
    child = spawn(command[0], command.slice(1), { cwd: folder, stdio: ["ignore", "ignore", "pipe"], windowsHide: true });
    let errors = "";
    child.stderr.setEncoding("utf8").on("data", (text) => (errors = (errors + text).slice(-2000)));
    child.on("error", (error) => fail(error.message));
    child.on("close", (code) => code > 0 && fail(errors.trim().split("\n").pop()));
  });
  process.on("exit", stop);
  return () => {
    process.off("exit", stop);
    stop();
  };
}
