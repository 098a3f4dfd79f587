"""A stand-in for Gemini CLI, whose hooks have no call ids, and which has no event for a compaction."""

from support.drivers.base import CommandHookDriver
from support.writers.gemini_cli import told_of_command


class GeminiCliDriver(CommandHookDriver):
    """Its settings have Claude Code's form, and its events have other names."""

    host = "gemini-cli"
    settings_file = ".gemini/settings.json"
    #: All that the model has said in this turn.
    _said = ()

    def start(self, source="startup"):
        heard = self._fire("SessionStart", source=source)
        assert heard.context == []  # it would cost the session its prompt
        return heard

    def compact(self):
        self.transcript.compact()
        return self.after_tool("read_file", {"file_path": "calc.py"})

    def prompt(self, text):
        self._said = ()
        heard = self._fire("BeforeAgent", prompt=text)
        escaped = "\n".join(heard.context).replace("<", "&lt;").replace(">", "&gt;")
        self.transcript.prompt(f"{text}<hook_context>{escaped}</hook_context>" if escaped else text)
        return heard

    def before_command(self, command):
        return self._fire("BeforeTool", tool_name="run_shell_command", tool_input={"command": command})

    def after_command(self, command, output, status):
        told = told_of_command(output, status)
        return self.after_tool("run_shell_command", {"command": command}, llmContent=told, returnDisplay=output)

    def after_tool(self, tool, arguments, **response):
        return self._fire("AfterTool", tool_name=tool, tool_input=arguments, tool_response=response)

    def command(self, command, output, status):
        call_id = self.transcript.start(command)
        self.before_command(command)
        heard = self.after_command(command, output, status)
        self.transcript.finish(call_id, output, status)
        return heard

    def write(self, name, text):
        self.transcript.edit(name)
        arguments = {"file_path": name, "content": text}
        before = self._fire("BeforeTool", tool_name="write_file", tool_input=arguments)
        if before.refusal:
            return before
        (self.project / name).write_text(text)
        return self.after_tool("write_file", arguments)

    def stop(self, message):
        self.transcript.say(message)
        self._said = (*self._said, message)
        heard = self._fire("AfterAgent", prompt_response="\n".join(self._said))
        if heard.block:
            self._fire("BeforeAgent", prompt=heard.block)
            self.transcript.prompt(heard.block)
        return heard

    def _payload(self, event, fields):
        return super()._payload(event, fields) | {"timestamp": self.transcript.now()}

    @staticmethod
    def _take_reply(reply, event, heard):
        CommandHookDriver._take_reply(reply, event, heard)
        if reply.get("decision") == "deny":
            heard.refusal = reply["reason"]
