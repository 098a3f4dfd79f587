// stillgreen's extension for Pi. It holds no rules: it forwards events to a Python child and shows the answers.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

// `stillgreen init` writes a copy of this file with the command filled in.
const INSTALLED: string[] = [];
const WAIT_MS = 15_000;
// Before a tool, Pi waits only for the event to be written down.
const TOOL_WAIT_MS = 1_000;
const LEASE_WAIT_MS = 620_000;
const RESTART_MS = 1_000;
const OWNER = Symbol.for("stillgreen.owner");

function childCommand(): string[] {
  if (INSTALLED.length) return INSTALLED;
  // As a package, this file is in <environment>/lib/pythonX.Y/site-packages/stillgreen/hosts/pi/extension.
  const beside = fileURLToPath(new URL("../../../../../../../bin/stillgreen", import.meta.url));
  return [existsSync(beside) ? beside : "stillgreen", "pi-child"];
}

class Child {
  private process: any;
  private failedAt = 0;
  private count = 0;
  private waiting = new Map<number, (answer: any) => void>();

  // Resolves to {} if the child is missing, dead or slow. It never rejects: a throw would block the tool.
  ask(request: object, waitMs: number): Promise<any> {
    return new Promise((resolve) => {
      const id = ++this.count;
      const timer = setTimeout(() => finish({}), waitMs);
      const finish = (answer: any) => (clearTimeout(timer), this.waiting.delete(id), resolve(answer));
      this.waiting.set(id, finish);
      try {
        if (!this.process && Date.now() - this.failedAt > RESTART_MS) this.start();
        this.process.stdin.write(JSON.stringify({ ...request, id }) + "\n");
      } catch {
        finish({});
      }
    });
  }

  stop() {
    this.process?.stdin.end();
    this.process = undefined;
  }

  private start() {
    const [program, ...args] = childCommand();
    const child = (this.process = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] }));
    let answered = false;
    let unread = "";
    const lost = () => {
      if (this.process !== child) return;
      this.process = undefined;
      if (!answered) this.failedAt = Date.now();
      for (const finish of [...this.waiting.values()]) finish({});
    };
    child.on("error", lost).on("exit", lost);
    child.stdin.on("error", lost);
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = (unread + chunk).split("\n");
      unread = lines.pop()!;
      answered = true;
      for (const line of lines) {
        try {
          const answer = JSON.parse(line);
          this.waiting.get(answer.id)?.(answer);
        } catch {}
      }
    });
  }
}

const textOf = (content: any): string =>
  typeof content === "string" ? content : (content ?? []).flatMap((b: any) => (b.type === "text" ? b.text : [])).join("\n");

// Some providers use a call's id again, so the time is part of the id under which a result is recalled.
const idOf = (result: any) => createHash("sha256").update(`${result.toolCallId} ${result.timestamp}`).digest("hex").slice(0, 8);

function tokensOf(value: any): number {
  if (typeof value === "string") return Math.ceil(Buffer.byteLength(value) / 4);
  if (value?.type === "image") return 1500;
  return value && typeof value === "object" ? Object.values(value).reduce((sum: number, v) => sum + tokensOf(v), 0) : 0;
}

// A message with its text left out, bar a user's.
function outline(message: any) {
  const { role, content } = message;
  const tokens = tokensOf(content ?? [message.summary, message.command, message.output]);
  if (role === "toolResult") return { role: "tool", tokens, call: message.toolCallId, id: idOf(message) };
  if (role === "user") return { role, tokens, text: textOf(content).slice(0, 100_000).toWellFormed() };
  if (role !== "assistant") return { role: message.customType?.startsWith("stillgreen.") ? "ours" : role, tokens };
  const calls = content.filter((block: any) => block.type === "toolCall").map((block: any) => block.id);
  return { role, tokens, calls, final: !["toolUse", "pending"].includes(message.stopReason) };
}

const stringsIn = (value: any): string[] =>
  typeof value === "string" ? [value] : value && typeof value === "object" ? Object.values(value).flatMap(stringsIn) : [];

// The places where providers' formats keep the system prompt.
function systemPrompts(request: any): string[] {
  const listed = [request.messages, request.input].flat().filter((m) => ["system", "developer"].includes(m?.role));
  const apart = [request.system, request.instructions, request.systemInstruction, request.config?.systemInstruction];
  return stringsIn([apart, request.context?.systemPrompt, listed]);
}

// Pi's commands get Pi's own environment, so this is how they come to read the witness. Returns what undoes it.
function replaceBashEnv(value?: string): () => void {
  if (!value) return () => {};
  const users = process.env.BASH_ENV;
  process.env.BASH_ENV = value;
  return () => {
    if (users === undefined) delete process.env.BASH_ENV;
    else process.env.BASH_ENV = users;
  };
}

const brief = (content: string) => ({ customType: "stillgreen.brief", content, display: false });

export default function (pi: any) {
  const child = new Child();
  const shared = globalThis as any;
  let closing = "";
  let compacting = false;
  let hasRecall = false;
  let toggles = {};
  let wants: any = {};
  let initial: any;
  let restoreBashEnv = () => {};

  // If two copies are installed, one of them does the work.
  const on = (name: string, handler: (event: any, ctx: any) => any) =>
    pi.on(name, (event: any, ctx: any) => ((shared[OWNER] ??= child) === child ? handler(event, ctx) : undefined));

  async function send(name: string, ctx: any, fields: object = {}, waitMs = WAIT_MS) {
    const session = ctx.sessionManager;
    const common = { session_id: session.getSessionId(), transcript_path: session.getSessionFile(), cwd: ctx.cwd };
    const answer = await child.ask({ hook_event_name: name, ...common, toggles, ...fields }, waitMs);
    toggles = { ...toggles, ...answer.toggles };
    wants = answer.wants ?? wants;
    if (wants.recall && !hasRecall) offerRecall();
    if (answer.warn) tell(ctx, answer.warn, "warning");
    if (answer.widget && ctx.hasUI) ctx.ui.setWidget("stillgreen", [answer.widget]);
    if (answer.brief ?? answer.nudge) pi.sendMessage(brief(answer.brief ?? answer.nudge));
    return answer;
  }

  function tell(ctx: any, text: string, level = "info") {
    if (ctx.hasUI) ctx.ui.notify(text, level);
    else console.error(text);
  }

  function offerRecall() {
    hasRecall = true;
    pi.registerTool({
      name: "recall",
      label: "Recall",
      description: "Show a pruned tool output as it was. For a file's current content, read the file instead.",
      parameters: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
      async execute(_call: string, { id }: any, _signal: any, _update: any, ctx: any) {
        const messages = ctx.sessionManager.getBranch().map((entry: any) => entry.message);
        const found = messages.find((message: any) => message?.role === "toolResult" && idOf(message) === id.trim());
        if (found) return { content: found.content, details: {} };
        if (!/^E\d+$/.test(id)) throw new Error(`No output has the id ${id}. Use the one in its stub.`);
        const answer = await send("Command", ctx, { args: `recall ${id}` });
        return { content: [{ type: "text", text: answer.text ?? "stillgreen did not answer." }], details: {} };
      },
    });
  }

  const started = (source: string) => async (_: any, ctx: any) => {
    compacting = false;
    if (source !== "compact") toggles = {};
    const typed = ctx.sessionManager.getBranch().filter((entry: any) => entry.message?.role === "user");
    const prompts = typed.slice(-50).map((entry: any) => textOf(entry.message.content));
    restoreBashEnv();
    const answer = await send("SessionStart", ctx, { source, prompts, bash_env: process.env.BASH_ENV ?? "" });
    restoreBashEnv = replaceBashEnv(answer.bash_env);
    if (source === "start") initial = await send("Context", ctx);
  };
  const tool = (event: any) => ({ tool_name: event.toolName, tool_use_id: event.toolCallId, tool_input: event.input });

  on("session_start", started("start"));
  on("session_tree", started("tree"));
  on("session_compact", started("compact"));
  on("session_before_compact", () => void (compacting = true));
  on("session_compact_failed", () => void (compacting = false));
  on("before_agent_start", async (event, ctx) => {
    if (initial?.context === undefined) initial = await send("Context", ctx); // the child did not answer before
    if (initial.context) {
      const options = event.systemPromptOptions;
      options.sections[initial.section] = initial.context;
      // An earlier extension has replaced the whole prompt, and sections with it.
      const section = `<${initial.section}>\n${initial.context}\n</${initial.section}>`;
      if (options.forceSystemPrompt?.includes(section) === false) options.forceSystemPrompt += `\n\n${section}`;
    }
    const { changes } = wants.briefs ? await send("Changes", ctx) : ({} as any);
    return changes ? { message: brief(changes) } : undefined;
  });
  on("turn_end", async (event, ctx) => {
    const { changes } = wants.briefs && event.toolResults?.length ? await send("Changes", ctx) : ({} as any);
    return changes ? { entries: [...event.entries, { type: "custom_message", ...brief(changes) }] } : undefined;
  });
  on("context", async (event, ctx) => {
    if (!wants.shape) return undefined;
    const items = event.messages.map(outline);
    const shape = await send("Shape", ctx, { items, compacting, can_recall: pi.getActiveTools().includes("recall") });
    if (!shape.stubs) return undefined;
    const messages = event.messages.map((message: any, at: number) => {
      const stub = shape.stubs[items[at].id];
      if (stub) message = { ...message, content: [{ type: "text", text: stub }] };
      if (at !== shape.target) return message;
      const blocks = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
      return { ...message, content: [...blocks, { type: "text", text: shape.block }] };
    });
    return { messages: messages.slice(shape.keep_from) };
  });
  on("before_provider_request", (event, ctx) => {
    if (initial?.context) send("Request", ctx, { system: systemPrompts(event.payload), section: initial.section }).catch(() => {});
  });
  on("message_end", async ({ message }, ctx) => {
    if (message.role === "assistant") closing = textOf(message.content);
    if (message.role === "user") await send("UserPromptSubmit", ctx, { prompt: textOf(message.content) }, TOOL_WAIT_MS);
  });
  on("tool_call", async (event, ctx) => {
    const lease = wants.lease ? await send("Lease", ctx, tool(event), LEASE_WAIT_MS) : {};
    if (lease.refused) return { block: true, reason: lease.warn };
    if (event.input?.command) await send("PreToolUse", ctx, tool(event), TOOL_WAIT_MS);
    return undefined;
  });
  on("tool_result", async (event, ctx) => {
    const output = event.input?.command || event.isError ? textOf(event.content) : "";
    const answer = await send("PostToolUse", ctx, { ...tool(event), output, is_error: event.isError });
    if (answer.outdated) send("Widget", ctx).catch(() => {}); // it needs a scan, which the tool does not wait for
  });
  on("agent_before_settle", async (event, ctx) => {
    const answer = await send("Stop", ctx, { last_assistant_message: closing, outcome: event.outcome });
    if (!answer.block) return undefined;
    const message = { type: "custom_message", customType: "stillgreen.gate", content: answer.block, display: true };
    return { entries: [...event.entries, message], continue: true };
  });
  pi.on("session_shutdown", async (_: any, ctx: any) => {
    if (shared[OWNER] === child) {
      await send("SessionEnd", ctx, {}, TOOL_WAIT_MS);
      delete shared[OWNER];
    }
    restoreBashEnv();
    child.stop();
  });

  pi.registerCommand("state", {
    description: "What changed, what is still green, what is blocked. Also: why, history [n], stats, debug, reset, jev|projection|pruning on|off",
    async handler(args: string, ctx: any) {
      if (args.trim() === "reset") {
        await ctx.waitForIdle?.();
        const confirmed = await ctx.ui.confirm("Reset stillgreen?", "Checks and blockers of this worktree are forgotten.");
        if (!confirmed) return tell(ctx, "Nothing was reset.");
      }
      const answer = await send("Command", ctx, { args });
      tell(ctx, answer.text ?? "stillgreen did not answer. Run `stillgreen doctor`.");
    },
  });
  pi.registerCommand("context-status", {
    description: "Whether the initial context reached the model, and what has changed on disk since",
    async handler(_: string, ctx: any) {
      tell(ctx, (await send("ContextStatus", ctx)).text ?? "stillgreen did not answer. Run `stillgreen doctor`.");
    },
  });
}
