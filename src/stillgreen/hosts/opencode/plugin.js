// stillgreen's plugin for OpenCode, versions 1 and 2. It holds no rules: it runs a hook for each event, as other hosts
// do of their own accord, and passes the replies on. Nothing here may throw, since that would fail the agent's call.
import { spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

// `stillgreen init` writes a copy of this file with the commands filled in.
const INSTALLED = {};
const WAIT_MS = { event: 15_000, context: 15_000, lease: 620_000 };
const SHELL_TOOLS = ["bash", "shell"];
const WRITING_TOOLS = [...SHELL_TOOLS, "edit", "write", "multiedit", "apply_patch", "patch"];
const RECORDED_TOOLS = [...WRITING_TOOLS, "read", "todowrite"];
// The folders that a copy of this plugin serves. The user and the project may both have one.
const served = (globalThis[Symbol.for("stillgreen.served")] ??= new Set());

function parse(output) {
  try {
    return JSON.parse(output) ?? {};
  } catch {
    return {};
  }
}

function launch(kind) {
  const [program, ...args] = INSTALLED[kind];
  return [program, args, { stdio: ["pipe", "pipe", "ignore"], timeout: WAIT_MS[kind], windowsHide: true }];
}

// Resolves to {} if the hook is missing, fails or is slow.
function runHook(kind, payload) {
  return new Promise((resolve) => {
    const child = spawn(...launch(kind));
    let output = "";
    child.on("error", () => resolve({})).on("close", () => resolve(parse(output)));
    child.stdout.setEncoding("utf8").on("data", (chunk) => (output += chunk));
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  }).catch(() => ({}));
}

// OpenCode does not wait for a plugin at the end of a turn, and `opencode run` exits there. This holds it.
function runHookAtOnce(payload) {
  const [program, args, options] = launch("event");
  return parse(spawnSync(program, args, { ...options, input: JSON.stringify(payload), encoding: "utf8" }).stdout);
}

const harmless = (handler) => async (...args) => {
  try {
    await handler(...args);
  } catch {}
};

// One agent: a session's own, or a subagent, which OpenCode gives a session of its own.
class Agent {
  // What the model is to be told with the next prompt or result.
  unsaid = [];
  // Of the reply that is being streamed.
  texts = [];
  hasCalls = false;

  constructor(id, parent, link) {
    this.id = id;
    this.link = link;
    this.root = parent?.root ?? this;
    this.isSubagent = Boolean(parent);
    // Whatever must be over before the next request to the model.
    this.ready = parent ? this.loadContext("SubagentStart") : this.start();
  }

  payload(name, fields) {
    const who = this.isSubagent ? { session_id: this.root.id, agent_id: this.id } : { session_id: this.id };
    return { hook_event_name: name, cwd: this.link.directory, ...who, ...fields };
  }

  async ask(name, fields, kind = "event") {
    const reply = await runHook(kind, this.payload(name, fields));
    if (reply.warn) this.link.warn(reply.warn);
    return reply;
  }

  async tell(name, fields) {
    const reply = await this.ask(name, fields);
    if (reply.context) this.unsaid.push(reply.context);
    return reply;
  }

  async start() {
    const reply = await this.tell("SessionStart", { bash_env: process.env.BASH_ENV ?? "" });
    this.link.bashEnv = reply.bash_env;
    this.leaseMark = reply.lease_mark;
    await this.loadContext("SessionStart");
  }

  async loadContext(name) {
    this.context = (await this.ask(name, {}, "context")).context;
  }

  takeUnsaid() {
    return this.unsaid.splice(0).join("\n\n");
  }

  // The system prompt comes just before a compaction's summary, so the brief of that moment can stay there.
  async systemTexts() {
    await this.ready;
    return [this.context, this.briefAtCompaction].filter(Boolean);
  }

  compacted() {
    this.isCompacting = false;
    if (this.isSubagent) return;
    this.ready = this.ask("SessionStart", { source: "compact" }).then((reply) => {
      this.briefAtCompaction = reply.context;
    });
  }

  async prompted(prompt) {
    await this.ready;
    if (prompt && !this.isSubagent) await this.tell("UserPromptSubmit", { prompt });
  }

  // Returns why the call must not be made, if there is a reason.
  async beforeCall(call) {
    if (WRITING_TOOLS.includes(call.tool_name) && this.root.leaseMark && existsSync(this.root.leaseMark)) {
      const { refusal } = await this.ask("PreToolUse", call, "lease");
      if (refusal) return refusal;
    }
    if (SHELL_TOOLS.includes(call.tool_name)) await this.ask("PreToolUse", call);
  }

  // `state` has the form in which OpenCode stores a result.
  async afterCall(call, state) {
    if (!RECORDED_TOOLS.includes(call.tool_name)) return;
    const needsOutput = SHELL_TOOLS.includes(call.tool_name);
    await this.tell("PostToolUse", { ...call, tool_response: needsOutput ? state : { status: state.status } });
  }

  beginReply() {
    this.texts = [];
    this.hasCalls = false;
  }

  // Returns why the agent must go on, if this reply would end its turn and there is a reason.
  endReply() {
    if (this.isSubagent || this.hasCalls) return;
    const reply = runHookAtOnce(this.payload("Stop", { last_assistant_message: this.texts.join("\n") }));
    if (reply.warn) this.link.warn(reply.warn);
    return reply.block;
  }

  brokeOff() {
    if (!this.isSubagent) runHookAtOnce(this.payload("StopFailure"));
  }
}

// The agents in one folder.
class Link {
  // By session id. The end of a reply cannot wait for a promise, and so has a map of its own.
  promised = new Map();
  known = new Map();

  constructor(directory, parentOf, warn) {
    this.directory = directory;
    this.parentOf = parentOf;
    this.warn = harmless(warn);
    served.add(directory);
  }

  agent(id) {
    if (!this.promised.has(id)) this.promised.set(id, this.meet(id));
    return this.promised.get(id);
  }

  async meet(id) {
    const parentId = await this.parentOf(id).catch(() => undefined);
    const agent = new Agent(id, parentId ? await this.agent(parentId) : undefined, this);
    this.known.set(id, agent);
    return agent;
  }

  // Only bash reads BASH_ENV. Another shell would hand it on to the scripts that a command starts.
  addWitness(env, shell) {
    if (this.bashEnv && /(^|\/)bash$/.test(shell ?? "")) env.BASH_ENV = this.bashEnv;
  }

  async close() {
    served.delete(this.directory);
    const own = [...this.known.values()].filter((agent) => !agent.isSubagent);
    await Promise.all(own.map((agent) => agent.ask("SessionEnd")));
  }
}

const callOf = (tool, id, input) => ({ tool_name: tool, tool_use_id: id, tool_input: input });

// A refusal is the one exception that we throw on purpose.
async function guardCall(link, sessionId, call) {
  const refusal = await link.agent(sessionId).then((agent) => agent.beforeCall(call)).catch(() => undefined);
  if (refusal) throw new Error(refusal);
}

function version1({ client, directory }) {
  const parentOf = async (id) => (await client.session.get({ path: { id } })).data?.parentID;
  const link = new Link(directory, parentOf, (message) => client.tui.showToast({ body: { message, variant: "warning" } }));
  const ours = (text) => ({ type: "text", synthetic: true, text });
  let shell = process.env.SHELL;

  async function messageUpdated(agent, info) {
    if (info.role !== "assistant" || info.summary || agent.endedReply >= info.id) return;
    if (agent.openReply !== info.id) agent.beginReply();
    agent.openReply = info.id;
    if (!info.finish && !info.error) return;
    agent.endedReply = info.id;
    if (info.error) return agent.brokeOff();
    const block = info.finish === "stop" && agent.endReply();
    if (!block) return;
    // Without these, the message would switch the session to the default agent and model.
    const same = { agent: info.agent, model: { providerID: info.providerID, modelID: info.modelID }, variant: info.variant };
    await client.session.promptAsync({ path: { id: agent.id }, body: { ...same, parts: [ours(block)] } });
  }

  async function partUpdated(agent, part) {
    if (part.type !== "tool") return;
    if (part.messageID === agent.openReply) agent.hasCalls = true;
    // No hook follows a call that failed.
    if (part.state.status === "error") await agent.afterCall(callOf(part.tool, part.callID, part.state.input), part.state);
  }

  return {
    config: harmless((config) => (shell = config.shell ?? shell)),
    event: harmless(({ event: { type, properties } }) => {
      const agent = link.known.get((properties.part ?? properties.info ?? properties).sessionID);
      if (!agent) return;
      if (type === "message.updated") return messageUpdated(agent, properties.info);
      if (type === "message.part.updated") return partUpdated(agent, properties.part);
      if (type === "session.compacted") agent.compacted();
    }),
    "chat.message": harmless(async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (!typed.length) return;
      const agent = await link.agent(sessionID);
      await agent.prompted(typed.map((part) => part.text).join("\n"));
      const text = agent.takeUnsaid();
      // Parts are kept in the order of their ids.
      if (text) parts.push({ ...ours(text), id: `${parts.at(-1).id}z`, sessionID, messageID: message.id });
    }),
    "experimental.chat.system.transform": harmless(async ({ sessionID }, { system }) => {
      if (sessionID) system.push(...(await (await link.agent(sessionID)).systemTexts()));
    }),
    "experimental.text.complete": harmless(({ sessionID }, { text }) => link.known.get(sessionID).texts.push(text)),
    "shell.env": harmless(({ callID }, { env }) => callID && link.addWitness(env, shell)),
    "tool.execute.before": (input, { args }) => guardCall(link, input.sessionID, callOf(input.tool, input.callID, args)),
    "tool.execute.after": harmless(async (input, result) => {
      const agent = await link.agent(input.sessionID);
      const state = { status: "completed", output: result.output, metadata: result.metadata };
      await agent.afterCall(callOf(input.tool, input.callID, input.args), state);
      if (agent.unsaid.length && typeof result.output === "string") result.output += `\n\n${agent.takeUnsaid()}`;
    }),
    dispose: harmless(() => link.close()),
  };
}

async function version2(ctx) {
  const parentOf = async (sessionID) => (await ctx.session.get({ sessionID })).parentID;
  // A plugin runs in the server, which has no way to show the user a message.
  const link = new Link(ctx.location.directory, parentOf, () => {});

  async function sayUnsaid(agent) {
    const text = agent.takeUnsaid();
    if (text) await ctx.session.synthetic({ sessionID: agent.id, text, resume: false });
  }

  const onEvent = harmless(async ({ type, data }) => {
    const agent = link.known.get(data.sessionID);
    if (!agent) return;
    if (type === "session.step.started") agent.beginReply();
    if (type === "session.text.ended") agent.texts.push(data.text);
    if (type.startsWith("session.tool.")) agent.hasCalls = true;
    if (type === "session.compaction.ended" && agent.isCompacting) agent.compacted();
    if (type === "session.compaction.failed") agent.isCompacting = false;
    if (type === "session.execution.failed" || type === "session.execution.interrupted") agent.brokeOff();
    const block = type === "session.step.streamed" && agent.endReply();
    if (block) await ctx.session.synthetic({ sessionID: agent.id, text: block });
  });

  await ctx.session.hook("prompt", harmless(async ({ sessionID, prompt }) => {
    const agent = await link.agent(sessionID);
    await agent.prompted(prompt.text);
    await sayUnsaid(agent);
  }));
  await ctx.session.hook("compaction", harmless(async ({ sessionID }) => ((await link.agent(sessionID)).isCompacting = true)));
  await ctx.session.hook("context", harmless(async ({ sessionID, system }) => {
    const agent = await link.agent(sessionID);
    // The next request may be made before the event of a compaction's end is delivered.
    if (agent.isCompacting) agent.compacted();
    const texts = await agent.systemTexts();
    system.push(...texts.map((text) => ({ type: "text", text })));
  }));
  await ctx.shell.hook("create.before", harmless(({ env, shell }) => link.addWitness(env, shell)));
  await ctx.tool.hook("execute.before", ({ sessionID, tool, id, input }) => guardCall(link, sessionID, callOf(tool, id, input)));
  await ctx.tool.hook("execute.after", harmless(async ({ sessionID, tool, id, input, status, result, error }) => {
    const agent = await link.agent(sessionID);
    const state = { status, content: result?.content, metadata: result?.metadata, error: error?.message };
    await agent.afterCall(callOf(tool, id, input), state);
    await sayUnsaid(agent);
  }));
  harmless(async () => {
    for await (const event of ctx.event.subscribe()) onEvent(event);
  })();
  return harmless(() => link.close());
}

export default {
  id: "stillgreen",
  server: async (input) => (served.has(input.directory) ? {} : version1(input)),
  // Version 1 calls this too, without `ctx.tool`.
  setup: async (ctx) => (ctx.tool?.hook && ctx.session?.hook && !served.has(ctx.location.directory) ? version2(ctx) : undefined),
};
