"""The replies of a model that speaks OpenAI's Chat Completions API."""

import json

from support.real_hosts.host import Host


class ChatCompletionsHost(Host):
    """A host whose model is given in that form."""

    def tool_call(self, step):
        """Return the tool that takes a step, and its arguments."""
        raise NotImplementedError

    def stream(self, step, reply_id):
        if isinstance(step, str):
            choice = {"index": 0, "delta": {"role": "assistant", "content": step}, "finish_reason": "stop"}
        else:
            tool, arguments = self.tool_call(step)
            function = {"name": tool, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": f"call_{reply_id}", "type": "function", "function": function}
            choice = {"index": 0, "delta": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
        tokens = self.input_tokens(step)
        usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
        chunk = {"id": reply_id, "object": "chat.completion.chunk", "created": 1, "model": "m"}
        chunk |= {"choices": [choice], "usage": usage}
        return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
