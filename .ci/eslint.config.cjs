// ESLint and these two come from NODE_PATH, so that the checkout needs no node_modules.
const { configs } = require("@eslint/js");
const globals = require("globals");

const bridge = "rabisite/agents/dsh/bridge";
const rules = { ...configs.recommended.rules, eqeqeq: "error", "no-eval": "error", "no-var": "error", "prefer-const": "error" };

module.exports = [
  { files: [`${bridge}/*.js`, `${bridge}/{host,agent}/*.js`], ignores: [`${bridge}/client.js`], rules, languageOptions: { globals: globals.nodeBuiltin } },
  { files: [`${bridge}/client.js`], rules, languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: [`${bridge}/ui/*.js`], rules, languageOptions: { globals: globals.browser } },
  { files: ["rabisite/agents/*/plugin/*.js"], rules, languageOptions: { globals: globals.nodeBuiltin } },
  { files: ["static/**/*.js"], rules, languageOptions: { globals: { ...globals.browser, htmx: "readonly" } } },
  { files: ["static/service-worker.js"], languageOptions: { globals: globals.serviceworker } },
  { files: ["static/shared/tap.js"], languageOptions: { globals: globals.audioWorklet } },
];
