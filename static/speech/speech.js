// The speaker and the microphone on the site's own pages.
import "../shared/microphone.js";
import "../shared/speaker.js";

// Only a comment's button is marked. A decision is never sent by voice.
document.addEventListener("rabisite:send", ({ target }) => target.closest("form").querySelector("[data-send]")?.click());
