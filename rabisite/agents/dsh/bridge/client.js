// The browser half of the bridge. The host loads one classic script; the rest are modules that the host half serves.
window.__ModuleLoader__.load({
  id: "rabisite-bridge",
  factory: (require) => ({
    // A service that is named here and missing would stop the host's whole interface, so the parts ask for theirs.
    inject: ["slots"],
    apply(ctx) {
      ctx.effect(() => {
        let isWanted = true;
        globalThis.rabisiteReact = require("react");
        import("/api/rabisite/ui/main.js")
          .then(({ start }) => isWanted && start(ctx))
          .catch((error) => console.warn("rabisite-bridge:", error));
        return () => (isWanted = false);
      });
    },
  }),
});
