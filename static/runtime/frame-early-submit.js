// Only htmx can send a frame's key, and it starts once all modules have loaded. A form that is submitted before
// then would be refused, so it waits here. This is no module, because it must run before anything is drawn.
{
  const waiting = new Map();
  const contentOf = (form) => new URLSearchParams(new FormData(form)).toString();

  const hold = (event) => {
    event.preventDefault();
    waiting.set(event.target, { button: event.submitter, content: contentOf(event.target) });
  };

  const release = () => {
    removeEventListener("submit", hold);
    for (const [form, { button, content }] of waiting) {
      // A draft may have been put back meanwhile. A decision covers only what was on screen at the press.
      if (contentOf(form) !== content) continue;
      // htmx learns which button it was from the click.
      if (button) button.click();
      else form.requestSubmit();
    }
  };

  addEventListener("submit", hold);
  // The window hears this after the document, where htmx listens.
  addEventListener("DOMContentLoaded", release);
}
