// A task's page. Its review is drawn once, so that Merge covers exactly what is on screen.
import "./changes.js";
import { restoreDrafts } from "../plans/composers.js";

restoreDrafts();

document.addEventListener("htmx:afterSwap", () => {
  const link = document.querySelector("#outdated a");
  if (!link) return;
  const decides = document.querySelector("[data-decides]");
  // The next page then says what has changed since this one.
  const address = new URL(link.href);
  if (decides) address.searchParams.set("seen", document.querySelector("main").dataset.shown);
  link.href = address;
  // With nothing to decide here, nothing is lost by moving on.
  if (!decides && !document.activeElement.matches("textarea")) location.replace(address);
});
