// In a host's iframe: follow its theme and language, and let it open sessions.
// Only pages that the Content-Security-Policy allows can be the parent.
let host = null;

function follow({ theme, language, drawsRecaps }) {
  const root = document.documentElement;
  root.toggleAttribute("data-host-draws-recaps", drawsRecaps === true);
  if (["light", "dark"].includes(theme)) root.dataset.theme = theme;
  if (!["en", "zh"].includes(language) || root.lang.startsWith(language)) return;
  const address = new URL(location.href); // The server writes the words. Drafts outlive the reload.
  address.searchParams.set("lang", language);
  address.searchParams.set("theme", theme);
  location.replace(address);
}

if (parent !== window) {
  addEventListener("message", ({ source, origin, data }) => {
    if (source !== parent) return;
    if (data?.type === "rabisite:host") {
      host = { origin, ...data };
      follow(data);
    } else if (data?.type === "rabisite:go" && String(data.href).startsWith(`${location.origin}/`)) {
      location.assign(data.href); // The host does not have the session.
    }
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-row]");
    const { sessionId, roleId, planId } = link ? Object.fromEntries(new URL(link.href).searchParams) : {};
    if (!sessionId || !host?.opensSessions || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    parent.postMessage({ type: "rabisite:open", sessionId, roleId, planId, href: link.href }, host.origin);
  });
  parent.postMessage({ type: "rabisite:ready", isNamed: new URLSearchParams(location.search).has("planId") }, "*");
}
