// A page of rabisite in an iframe, or why it cannot be shown.
import { signIn, useRow } from "./boards.js";
import { h, PlanIcon, React } from "./kit.js";
import { look, useWords } from "./look.js";

const THIS_MACHINE = ["127.0.0.1", "localhost"];

// Under the page's own name for this machine, the frame gets rabisite's cookies.
function originFor(address) {
  const url = new URL(address);
  if (THIS_MACHINE.includes(url.hostname) && THIS_MACHINE.includes(location.hostname)) url.hostname = location.hostname;
  return url.origin;
}

// Where the browser finds rabisite.
export function useOrigin() {
  const link = useRow("link", "link");
  const publicOrigin = useRow("site", "origin");
  return link && (publicOrigin ?? originFor(link.address));
}

function Trouble({ link }) {
  const t = useWords();
  const failure = useRow("link", "failure");
  const state = link?.state ?? "connecting";
  const command = { down: link?.commands.serve, token: link?.commands.install, version: link?.commands.install }[state];
  return h("div", { className: "rabisite-trouble", role: "status", "data-state": state },
    h(PlanIcon, { size: 28 }),
    h("strong", null, t(state)),
    state === "down" && failure && h("p", null, t("failure"), " ", failure),
    state !== "connecting" && h("p", null, t(`${state}Fix`)),
    command && h("code", null, command));
}

function Page({ origin, path, query, title, onOpen, onReady, isBesideChat, hidden }) {
  const frame = React.useRef(null);
  const { theme, language } = look.use();
  const drawsRecaps = Boolean(useRow("link", "link")?.recap && isBesideChat);
  // The address is fixed: a later look is sent as a message, which keeps what was typed.
  const [address] = React.useState(() => `${origin}${path}?${new URLSearchParams({ ...query, embed: 1, theme, lang: language })}`);
  const [src, setSrc] = React.useState(null);
  React.useEffect(() => void signIn().then((given) => setSrc(given ? `${address}&ticket=${given.ticket}` : address)), [address]);
  React.useEffect(() => {
    const tell = () => frame.current?.contentWindow?.postMessage({ type: "rabisite:host", theme, language, drawsRecaps, opensSessions: Boolean(onOpen) }, origin);
    const hear = ({ source, origin: from, data }) => {
      if (source !== frame.current?.contentWindow || from !== origin) return;
      if (data?.type === "rabisite:ready") {
        frame.current.dataset.loaded = "1"; // It listens before its load event, and the look may change in between.
        tell();
        onReady?.(data);
      }
      if (data?.type === "rabisite:sign-in") signIn().then((given) => given && source.postMessage({ type: "rabisite:signed-in", ...given }, origin));
      if (data?.type === "rabisite:open" && !onOpen?.(data)) source.postMessage({ type: "rabisite:go", href: data.href }, origin);
    };
    if (frame.current?.dataset.loaded) tell();
    addEventListener("message", hear);
    return () => removeEventListener("message", hear);
  }, [theme, language, origin, drawsRecaps, onOpen, onReady]);
  const onLoad = ({ target }) => (target.dataset.loaded = "1");
  return src && h("iframe", { ref: frame, className: "rabisite-frame", src, title, hidden, allow: "microphone; autoplay", onLoad });
}

// `onOpen({ sessionId, roleId, planId })` says whether it has shown that in the host.
export function Frame(props) {
  const link = useRow("link", "link");
  const origin = useOrigin();
  const isUp = link?.state === "connected";
  // Another key is another iframe, so one session's plan is never on screen for the next.
  const key = JSON.stringify([origin, props.path, props.query, props.visit]);
  // One that has loaded is only hidden while rabisite is away: it may hold a draft, and catches up by itself.
  const [loaded, setLoaded] = React.useState(null);
  if (isUp && loaded !== key) setLoaded(key);
  return h(React.Fragment, null,
    isUp || h(Trouble, { link }),
    loaded === key && h(Page, { ...props, origin, key, hidden: !isUp }));
}
