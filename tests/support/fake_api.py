"""A Messages API on loopback that speaks the real streaming protocol. A script says how it answers.

    with FakeApi(Refusal(529), Reply()) as api:
        config = api.config(config)

Each request takes the next step of the script, and the last step repeats. A step may be a function of the request.
"""

import json
import select
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from inspector.summary.sections import TITLES

KEY = "dummy-key"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def summary_reply(mark="MODEL", titles=TITLES):
    sections = "\n\n".join(
        f"## {TITLES.index(title) + 1}. {title}\n{mark}-{TITLES.index(title) + 1}" for title in titles
    )
    return f"<analysis>\nDRAFT of the <summary> to come.\n</analysis>\n\n<summary>\n{sections}\n</summary>"


@dataclass(frozen=True)
class Reply:
    """`ending`: `stop`; or halfway `cut` (a clean close), `reset` (a broken one), `overloaded` or `hang`."""

    text: str = field(default_factory=summary_reply)
    stop_reason: str = "end_turn"
    ending: str = "stop"
    tool: str = ""  # calls this tool after the text
    arguments: dict = field(default_factory=dict)
    input_tokens: int = 10_000
    output_tokens: int = 2_000
    usage: dict = field(default_factory=dict)  # any other keys of the reported usage


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str = "scripted refusal"
    retry_after: int = 0


@dataclass(frozen=True)
class Page:
    """What a server that is not the API would answer."""

    body: str = "<html>Welcome</html>"


def too_long(tokens=210_000, limit=200_000):
    return Refusal(400, f"prompt is too long: {tokens} tokens > {limit} maximum")


def prompt_of(request):
    """All the text in a request's messages."""
    contents = [message["content"] for message in request["messages"]]
    return "\n".join(
        each if isinstance(each, str) else "\n".join(block.get("text", "") for block in each) for each in contents
    )


def tokens_of(request):
    """What the fake's `count_tokens` answers."""
    return len(json.dumps(request["messages"])) // 4


class FakeApi(ThreadingHTTPServer):
    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = list(script) or [Reply()]
        self.requests, self.counts, self.headers = [], [], []
        self.hanging, self.hung_up = threading.Event(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}

    def config(self, config, **env):
        return replace(config, env={**config.env, **self.env, **env})

    @property
    def prompts(self):
        return [prompt_of(request) for request in self.requests]

    def next_step(self, request):
        step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return step(request) if callable(step) else step

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up when they are cancelled."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])).decode())
        path = self.path.partition("?")[0]
        if path not in ("/v1/messages", "/v1/messages/count_tokens"):
            return self.refuse(Refusal(404, "no such path"))
        counting = path.endswith("count_tokens")
        (self.server.counts if counting else self.server.requests).append(request)
        self.server.headers.append(self.headers)
        match self.server.next_step(request):
            case Refusal() as refusal:
                return self.refuse(refusal)
            case Page(body):
                return self.answer(200, body, {"content-type": "text/html"})
            case _ if counting:
                return self.answer(200, json.dumps({"input_tokens": tokens_of(request)}))
            case _ if not request.get("stream"):  # The real client's second try after a broken stream.
                return self.refuse(Refusal(529, "Overloaded"))
            case reply:
                return self.stream(request, reply)

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (
            {"content-type": "application/json", "content-length": len(body)} | (headers or {})
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def refuse(self, refusal):
        error = {"type": ERROR_TYPES.get(refusal.status, "api_error"), "message": refusal.message}
        self.answer(refusal.status, json.dumps({"type": "error", "error": error}), {"retry-after": refusal.retry_after})

    def stream(self, request, reply):
        self.close_connection = True
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.send_header("connection", "close")
        self.end_headers()
        message = {"id": f"msg_{len(self.server.requests)}", "type": "message", "role": "assistant", "content": []}
        usage = {"input_tokens": reply.input_tokens, "output_tokens": 1} | reply.usage
        self.event("message_start", message=message | {"model": request["model"], "stop_reason": None, "usage": usage})
        self.event("ping")
        self.event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        text = reply.text if reply.ending == "stop" else reply.text[: len(reply.text) // 2]
        for start in range(0, len(text), 23):
            self.event("content_block_delta", index=0, delta={"type": "text_delta", "text": text[start : start + 23]})
        if reply.ending == "stop":
            self.finish_reply(reply)
        elif reply.ending == "overloaded":
            self.event("error", error={"type": "overloaded_error", "message": "Overloaded"})
        elif reply.ending == "hang":
            self.server.hanging.set()
            if select.select([self.connection], [], [], 60)[0]:
                self.server.hung_up.set()
        if reply.ending != "reset":
            self.wfile.write(b"0\r\n\r\n")

    def finish_reply(self, reply):
        self.event("content_block_stop", index=0)
        if reply.tool:
            call = {"type": "tool_use", "id": f"toolu_{len(self.server.requests)}", "name": reply.tool, "input": {}}
            self.event("content_block_start", index=1, content_block=call)
            arguments = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
            self.event("content_block_delta", index=1, delta=arguments)
            self.event("content_block_stop", index=1)
        delta = {"stop_reason": "tool_use" if reply.tool else reply.stop_reason, "stop_sequence": None}
        self.event("message_delta", delta=delta, usage={"output_tokens": reply.output_tokens} | reply.usage)
        self.event("message_stop")

    def event(self, name, **fields):
        data = f"event: {name}\ndata: {json.dumps({'type': name} | fields)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
