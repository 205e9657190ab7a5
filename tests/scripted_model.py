"""A model on loopback that makes the tool calls that it is given, in either host's protocol."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _openai_events(calls, text):
    delta = {"role": "assistant", "content": text}
    if calls:
        delta["tool_calls"] = [
            {"index": at, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for at, (id, name, arguments) in enumerate(calls)
        ]
    yield {"choices": [{"index": 0, "delta": delta}]}
    yield {
        "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1},
    }


def _anthropic_events(calls, text):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "model": "m", "usage": usage}
    yield {"type": "message_start", "message": message}
    blocks = [
        (
            {"type": "tool_use", "id": id, "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": part},
        )
        for id, name, part in calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if calls else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def _text(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content or [])


def _results(messages):
    found = {}
    for message in messages:
        if message["role"] == "tool":
            found[message["tool_call_id"]] = _text(message["content"])
        for block in message["content"] if isinstance(message.get("content"), list) else []:
            if block["type"] == "tool_result":
                found[block["tool_use_id"]] = _text(block.get("content"))
    return found


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        calls, text = self.server.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if self.path.endswith("/messages"):
            body = "".join(
                f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _anthropic_events(calls, text)
            )
        else:
            body = (
                "".join(f"data: {json.dumps(e)}\n\n" for e in _openai_events(calls, text))
                + "data: [DONE]\n\n"
            )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


class ScriptedModel(ThreadingHTTPServer):
    """`script` is a generator. It yields `(tool, arguments)`, or a list of them, and is sent the results.

    So a test reads as a conversation, and may act as the human between two calls.
    """

    def __init__(self, script, side_answer=lambda request: "A title"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.finished, self.failure = False, None
        self._script, self._side_answer = script, side_answer
        self._step, self._ids, self._count = None, [], 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
        if self.failure:
            raise self.failure

    def reply(self, request):
        if not request.get("tools"):
            return [], self._side_answer(request)
        try:
            results = _results(request["messages"])
            answers = [results[id] for id in self._ids] or [None]
            self._step = self._script.send(answers if isinstance(self._step, list) else answers[0])
        except StopIteration:
            self.finished = True
            return [], "Done."
        except BaseException as failure:
            self.failure = failure
            return [], "Failed."
        calls = self._step if isinstance(self._step, list) else [self._step]
        self._ids = [f"call_{self._count + at}" for at in range(len(calls))]
        self._count += len(calls)
        return [(id, name, json.dumps(args)) for id, (name, args) in zip(self._ids, calls, strict=True)], ""
