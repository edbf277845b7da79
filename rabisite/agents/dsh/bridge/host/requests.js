// The questions and approvals that wait for a person. The host's own page and rabisite both get each, and the first answer counts.
const SIZE_LIMIT = 200_000;
const CALLS_SEARCHED = 2000; // events, from the end of the log

// The exact arguments of the call that needs approval.
function argumentsOf(session, callId) {
  for (let seq = session.seq - 1; seq >= Math.max(0, session.seq - CALLS_SEARCHED); seq -= 1) {
    const { type, data } = session.eventAt(seq);
    if (type === "tool/call" && data.callId === callId) return typeof data.arguments === "string" ? data.arguments : JSON.stringify(data.arguments);
  }
  return null;
}

function described({ agent, questions, toolName, callId, reason }) {
  const whole = questions ? { questions } : { tool: toolName, reason, arguments: argumentsOf(agent.session, callId) };
  return JSON.stringify(whole).length > SIZE_LIMIT ? { tool: toolName, isCut: true } : whole;
}

const userMessage = (text) => ({ id: crypto.randomUUID(), role: "user", content: [{ type: "text", text }], source: { kind: "user" } });

export function shareRequests(ctx, link, onChange) {
  const waiting = new Map(); // id → { agent, since, report, resolve }

  async function share(request, next) {
    const { agent } = request;
    if (!agent) return next();
    const id = crypto.randomUUID();
    const ours = Promise.withResolvers();
    const answered = new AbortController();
    waiting.set(id, { agent, since: Date.now(), report: { id, ...described(request) }, resolve: ours.resolve });
    onChange(agent.session);
    // The host's page drops its card when this signal ends.
    request.signal = AbortSignal.any([answered.signal, request.signal].filter(Boolean));
    try {
      return await Promise.race([next(), ours.promise]);
    } finally {
      waiting.delete(id);
      answered.abort();
      onChange(agent.session);
    }
  }

  ctx.on("user-questions/request", share, { prepend: true });
  ctx.on("approval/request", share, { prepend: true });

  // A question with a time limit stays open after that, while the model goes on.
  function overdue(agent) {
    const service = ctx.get("userQuestions");
    if (!agent || !service?.continued) return [];
    const replies = [...agent.inbox.nextStep, ...agent.inbox.nextTurn];
    const isOpen = ({ callId }) => !replies.some(({ source }) => source.callId === callId);
    return service.continued(agent).filter(isOpen).map(({ callId, questions }) => ({
      agent,
      report: { id: callId, ...described({ questions }) },
      resolve: (value) => service.answer(agent, callId, value),
    }));
  }

  function of(sessionId) {
    const own = [...waiting.values()].filter(({ agent }) => agent.id === sessionId);
    return [...own, ...overdue(ctx.agents.get(sessionId))];
  }

  link.answer("answer", ({ sessionId, id, value, reason }) => {
    const request = of(sessionId).find(({ report }) => report.id === id);
    if (!request) return false;
    waiting.delete(id);
    // The host's refusal has no place for a reason, so that follows as the user's words.
    if (reason) request.agent.steer(userMessage(reason));
    request.resolve(value);
    return true;
  });

  return { of };
}
