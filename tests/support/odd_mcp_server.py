"""An MCP server on the standard streams, whose tools do the awkward things that real ones do.

With the argument `no-tools` it has none, and does not know the method that lists them.
"""

import json
import os
import sys

OBJECT = {"type": "object"}
#: As Zod writes them: an e-mail address, with look-aheads, and a tuple in draft 7.
EMAIL = {"type": "string", "pattern": r"^(?!\.)(?!.*\.\.)[\w.]+@\w+\.\w+$"}
TUPLE = {"type": "array", "items": [{"type": "number"}, {"type": "number"}]}


def text(words):
    return {"type": "text", "text": words}


ANSWERS = {
    "environment": {"result": {"content": [text(f"{os.environ.get('GIVEN')} {os.environ.get('WITHHELD')}")]}},
    "both": {"result": {"content": [text("Found one.")], "structuredContent": {"ids": [7]}}},
    "twice": {"result": {"content": [text('{"ids": [7]}')], "structuredContent": {"ids": [7]}}},
    "resources": {
        "result": {
            "content": [
                {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "The text."}},
                {"type": "resource_link", "uri": "file:///b.txt", "name": "b"},
                {"type": "image", "data": "AAAA", "mimeType": "image/png"},
            ]
        }
    },
    "rejects": {"error": {"code": -32602, "message": "Invalid params"}},
    "breaks": {"error": {"code": -32603, "message": "Internal error"}},
}
SCHEMAS = dict.fromkeys(ANSWERS, OBJECT) | {
    "mail": OBJECT | {"properties": {"to": EMAIL}},
    "plot": OBJECT | {"properties": {"at": TUPLE}},
}


def answer(method, parameters):
    """Return the result or the error for one request."""
    has_tools = "no-tools" not in sys.argv
    if method == "initialize":
        server = {"name": "odd", "version": "1"}
        capabilities = {"tools": {}} if has_tools else {}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": server}}
    if method == "tools/list" and has_tools:
        return {"result": {"tools": [{"name": name, "inputSchema": schema} for name, schema in SCHEMAS.items()]}}
    if method == "tools/call":
        return ANSWERS[parameters["name"]]
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"]} | answer(request["method"], request.get("params"))
            print(json.dumps(reply), flush=True)
