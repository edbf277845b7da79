// Calls to the OpenCode that has loaded the plugin. A terminal opens no port for them.

export class Api {
  constructor(client) {
    // The client's public methods cannot answer a request.
    this.http = client._client;
  }

  session(id) {
    return this.#get(`/session/${id}`);
  }

  async lastMessage(id) {
    const messages = await this.#get(`/session/${id}/message`, { limit: 1 });
    return messages?.at(-1);
  }

  /** Without `agent`, a session in `plan` would go on as `build`, and edit files. */
  async prompt(id, text) {
    const { agent, model } = await this.#choicesOf(id);
    const body = { agent, parts: [{ type: "text", text }] };
    if (model) body.model = { providerID: model.providerID, modelID: model.id ?? model.modelID };
    if (model?.variant !== "default") body.variant = model?.variant;
    await this.#post(`/session/${id}/prompt_async`, body);
  }

  abort(id) {
    return this.#post(`/session/${id}/abort`);
  }

  /** Whether the request was still open. */
  answer(request, { action, body }) {
    return this.#post(`/${request.kind}/${request.id}/${action}`, body);
  }

  dismiss(request) {
    if (request.kind === "question") return this.answer(request, { action: "reject" });
    return this.answer(request, { action: "reply", body: { reply: "reject" } });
  }

  /** The agent and model. Until its first prompt, a fork has them only in its copied messages. */
  async #choicesOf(id) {
    const session = await this.session(id);
    if (session.agent) return session;
    const messages = await this.#get(`/session/${id}/message`);
    return messages.findLast(({ info }) => info.role === "user")?.info ?? session;
  }

  async #get(url, query) {
    return (await this.http.get({ url, query })).data;
  }

  async #post(url, body) {
    const headers = { "Content-Type": "application/json" };
    return (await this.http.post({ url, body, headers })).response.ok;
  }
}
