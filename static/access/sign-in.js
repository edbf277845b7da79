// A frame that was sent here asks its host to sign it in, and goes on to the page that it wanted.
import { signInThroughHost } from "../runtime/frame-key.js";

const wanted = document.querySelector("[data-wanted]")?.dataset.wanted;
if (wanted && parent !== window) {
  signInThroughHost().then((ticket) => {
    const address = new URL(wanted, location.href);
    address.searchParams.set("ticket", ticket);
    history.replaceState(history.state, "", address); // Unlike a new visit, a reload keeps the drafts there.
    location.reload();
  });
}
