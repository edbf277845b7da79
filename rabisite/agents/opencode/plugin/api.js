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

  commands() {
    return this.#get("/command");
  }

  /** Without `agent`, a session in `plan` would go on as `build`, and edit files. */
  async choicesOf(id) {
    const { agent, model } = await this.#lastChosenIn(id);
    if (!model) return { agent };
    const named = { providerID: model.providerID, modelID: model.id ?? model.modelID };
    if (model.variant === "default") return { agent, model: named };
    return { agent, model: named, variant: model.variant };
  }

  /** During a turn, the model gets it with its next request. */
  prompt(id, { text, pictures = [] }, choices) {
    const parts = [{ type: "text", text }, ...pictures.map(partOf)];
    return this.#runTurn(`/session/${id}/message`, { ...choices, parts });
  }

  command(id, command, { agent, model, variant }) {
    return this.#runTurn(`/session/${id}/command`, {
      command: command.name,
      arguments: command.arguments ?? "",
      agent,
      model: model && `${model.providerID}/${model.modelID}`,
      variant,
    });
  }

  compact(id, { model }) {
    return this.#runTurn(`/session/${id}/summarize`, model);
  }

  abort(id) {
    return this.#post(`/session/${id}/abort`);
  }

  /** Whether the request was still open. */
  async answer(request, { action, body }) {
    // The site takes a question that was too large to pass on for a permission.
    if (request.kind === "question" && body?.reply === "reject") return this.dismiss(request);
    const { response } = await this.#post(`/${request.kind}/${request.id}/${action}`, body);
    return response.ok;
  }

  dismiss(request) {
    if (request.kind === "question") return this.answer(request, { action: "reject" });
    return this.answer(request, { action: "reply", body: { reply: "reject" } });
  }

  /** The agent and model. Until its first prompt, a fork has them only in its copied messages. */
  async #lastChosenIn(id) {
    const session = await this.session(id);
    if (session.agent) return session;
    const messages = await this.#get(`/session/${id}/message`);
    return messages.findLast(({ info }) => info.role === "user")?.info ?? session;
  }

  async #get(url, query) {
    return (await this.http.get({ url, query })).data;
  }

  #post(url, body) {
    const headers = { "Content-Type": "application/json" };
    return this.http.post({ url, body, headers });
  }

  async #runTurn(url, body) {
    const { response, error } = await this.#post(url, body);
    if (!response.ok) throw new Error(error?.data?.message ?? `HTTP ${response.status}`);
  }
}

function partOf({ mediaType, data, name }) {
  const url = `data:${mediaType};base64,${data}`;
  return { type: "file", mime: mediaType, filename: name, url };
}
