"""How Bedrock and Vertex wrap the Messages API."""

import base64
import json
import re
import struct
import zlib
from urllib.parse import unquote

_PATHS = {
    "bedrock": r"/model/([^/]+)/invoke-with-response-stream",
    "vertex": r"/v1/projects/[^/]+/locations/.+/publishers/anthropic/models/(.+):streamRawPredict",
}


def route(path):
    """The cloud and the model that `path` names."""
    for cloud, pattern in _PATHS.items():
        if match := re.fullmatch(pattern, path):
            return cloud, unquote(match[1])
    return None, None


def aws_frames(events):
    """Server-sent events as the frames of an AWS event stream."""
    return b"".join(_frame(json.loads(event.partition("data: ")[2])) for event in events)


def _frame(event):
    if event["type"] == "error":
        names = {":message-type": "exception", ":exception-type": "throttlingException"}
        payload = {"message": event["error"]["message"]}
    else:
        names = {":message-type": "event", ":event-type": "chunk"}
        payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in names.items()
    )
    rest = headers + json.dumps(payload).encode()
    return _checked(_checked(struct.pack(">II", len(rest) + 16, len(headers))) + rest)


def _checked(data):
    return data + struct.pack(">I", zlib.crc32(data))
