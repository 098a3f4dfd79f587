// stillgreen's extension for Pi. It holds no rules: it forwards events to a Python child and shows the answers.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

// `stillgreen init` writes a copy of this file with the command filled in.
const INSTALLED: string[] = [];
const WAIT_MS = 15_000;
// Before a tool, Pi waits only for the event to be written down.
const TOOL_WAIT_MS = 1_000;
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

export default function (pi: any) {
  const child = new Child();
  const shared = globalThis as any;
  let closing = "";

  // If two copies are installed, one of them does the work.
  const on = (name: string, handler: (event: any, ctx: any) => any) =>
    pi.on(name, (event: any, ctx: any) => ((shared[OWNER] ??= child) === child ? handler(event, ctx) : undefined));

  async function send(name: string, ctx: any, fields: object = {}, waitMs = WAIT_MS) {
    const session = ctx.sessionManager;
    const common = { session_id: session.getSessionId(), transcript_path: session.getSessionFile(), cwd: ctx.cwd };
    const answer = await child.ask({ hook_event_name: name, ...common, ...fields }, waitMs);
    if (answer.widget && ctx.hasUI) ctx.ui.setWidget("stillgreen", [answer.widget]);
    if (answer.brief) pi.sendMessage({ customType: "stillgreen.brief", content: answer.brief, display: false });
    return answer;
  }

  function tell(ctx: any, text: string, level = "info") {
    if (ctx.hasUI) ctx.ui.notify(text, level);
    else console.error(text);
  }

  const started = (source: string) => async (_: any, ctx: any) => {
    const typed = ctx.sessionManager.getBranch().filter((entry: any) => entry.message?.role === "user");
    await send("SessionStart", ctx, { source, prompts: typed.slice(-50).map((e: any) => textOf(e.message.content)) });
  };
  const tool = (event: any) => ({ tool_name: event.toolName, tool_use_id: event.toolCallId, tool_input: event.input });

  on("session_start", started("start"));
  on("session_tree", started("tree"));
  on("session_compact", started("compact"));
  on("message_end", async ({ message }, ctx) => {
    if (message.role === "assistant") closing = textOf(message.content);
    if (message.role === "user") await send("UserPromptSubmit", ctx, { prompt: textOf(message.content) }, TOOL_WAIT_MS);
  });
  on("tool_call", async (event, ctx) => {
    if (event.input?.command) await send("PreToolUse", ctx, tool(event), TOOL_WAIT_MS);
  });
  on("tool_result", async (event, ctx) => {
    const output = event.input?.command || event.isError ? textOf(event.content) : "";
    const answer = await send("PostToolUse", ctx, { ...tool(event), output, is_error: event.isError });
    if (answer.outdated) send("Widget", ctx).catch(() => {}); // it needs a scan, which the tool does not wait for
  });
  on("agent_before_settle", async (event, ctx) => {
    const answer = await send("Stop", ctx, { last_assistant_message: closing, outcome: event.outcome });
    if (answer.warn) tell(ctx, answer.warn, "warning");
    if (!answer.block) return undefined;
    const message = { type: "custom_message", customType: "stillgreen.gate", content: answer.block, display: true };
    return { entries: [...event.entries, message], continue: true };
  });
  pi.on("session_shutdown", async (_: any, ctx: any) => {
    if (shared[OWNER] === child) {
      await send("SessionEnd", ctx, {}, TOOL_WAIT_MS);
      delete shared[OWNER];
    }
    child.stop();
  });

  pi.registerCommand("state", {
    description: "What changed, what is still green, what is blocked. Also: history [n], stats, debug, reset",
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
}
