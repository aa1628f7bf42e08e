"""An MCP server, written without the SDK, whose tools have the schemas that real ones have."""

import json
import sys

TEXT, PNG = {"type": "string"}, {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}
SCHEMAS = {
    "either": {
        "type": "object",
        "anyOf": [
            {"properties": {"id": TEXT, "kind": TEXT}, "required": ["id", "kind"]},
            {"properties": {"name": TEXT, "kind": TEXT}, "required": ["name", "kind"]},
        ],
    },
    "untyped": {"properties": {"ids": {"type": "array", "required": True}}},
    "refs": {
        "type": "object",
        "definitions": {"colour": {"enum": ["red"]}},
        "properties": {"ink": {"$ref": "#/definitions/colour"}, "to": {"$ref": "#/properties/ink"}},
    },
    "brackets": {"type": "object", "properties": {"filter[name]": TEXT}},
    "scalar": TEXT,
    **{name: {"type": "object"} for name in ("a.b", "a_b", "chart", "unlock")},
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def result_of(name):
    if name == "unlock":
        SCHEMAS["late"] = {"type": "object"}
        send(method="notifications/tools/list_changed")
    content = [{"type": "text", "text": f"You called {name}."}]
    if name == "chart":
        return {"content": [*content, PNG, PNG], "structuredContent": {"rows": 3}}
    return {"content": content}


for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
        send(id=request["id"], result={"protocolVersion": "2025-06-18", **hello})
    elif request["method"] == "tools/list":
        tools = [{"name": name, "inputSchema": schema} for name, schema in SCHEMAS.items()]
        send(id=request["id"], result={"tools": tools})
    elif request["method"] == "tools/call":
        send(id=request["id"], result=result_of(request["params"]["name"]))
    elif "id" in request:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
