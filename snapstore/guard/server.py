"""The long-lived process behind the shim: one JSON object a line, on stdin and stdout.

The shim sends `{id, op, ...}` and gets `{id, result}` or `{id, error}`. Before that it may get
`{id, question, ...}`, which it meets with `{id, answer}`.
"""

import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO

from snapstore.errors import SnapstoreError
from snapstore.folders import absolute
from snapstore.guard import tools
from snapstore.guard.calls import SHELL, ToolCall, analyse_call, parser_files
from snapstore.guard.consent import Denied, Host
from snapstore.guard.gate import Gate, Receipt, ThreadContext
from snapstore.guard.policy import Policy
from snapstore.host.find import identify
from snapstore.report.masking import mask

# A call that waits for a human holds its thread.
_MOST_CALLS = 256


def _call(message: dict[str, Any]) -> ToolCall:
    call = ToolCall(**{"arguments": None} | message["call"])
    return call if isinstance(call.arguments, dict) else call._replace(arguments={})


class Server:
    def __init__(self, gate: Gate, output: BinaryIO) -> None:
        self._gate = gate
        self._output = output
        self._writing = threading.Lock()
        self._answers: dict[int, SimpleQueue[Any]] = {}

    def serve(self, lines: BinaryIO) -> None:
        with ThreadPoolExecutor(_MOST_CALLS) as pool:
            try:
                for message in map(json.loads, lines):
                    if self._is_plain(message):
                        self._send(id=message["id"], result={})
                    elif "op" in message:
                        self._answers[message["id"]] = SimpleQueue()
                        pool.submit(self._handle, message)
                    elif answers := self._answers.get(message["id"]):
                        answers.put(message["answer"])
            finally:
                # The host has gone, so no question will be answered.
                while self._answers:
                    self._answers.popitem()[1].put(None)

    def _is_plain(self, message: dict[str, Any]) -> bool:
        """Most calls are answered at once: waking a thread takes longer than judging them."""
        # Our own tools pass the gate when they run. A failure recurs, and is reported, on the long way.
        with suppress(Exception):
            return message["op"] == "before" and (message["is_ours"] or self._gate.is_plain(_call(message)))
        return False

    def _send(self, **message: Any) -> None:
        with self._writing, suppress(OSError):
            self._output.write(json.dumps(message).encode() + b"\n")
            self._output.flush()

    def _handle(self, message: dict[str, Any]) -> None:
        id = message["id"]

        def ask(question: str, **details: Any) -> Any:
            answers = self._answers.get(id)
            self._send(id=id, question=question, **details)
            return answers.get() if answers else None

        try:
            self._send(id=id, result=self._result(message, ask))
        except Denied as denial:
            self._send(id=id, error=str(denial))
        except (SnapstoreError, OSError) as error:
            self._send(id=id, error=mask(str(error)))
        except Exception as error:  # A bug must end in a denial, and not in a call that waits forever.
            self._send(id=id, error=mask(f"internal error: {error!r}"))
        finally:
            self._answers.pop(id, None)

    def _result(self, message: dict[str, Any], host: Host) -> Any:
        if message["op"] == "hello":
            parser_files()
            # Loads the parser now, and proves that it works.
            analyse_call(ToolCall(SHELL, {"command": "echo"}, os.curdir, os.curdir), {})
            return tools.definitions()
        if message["op"] == "after":
            return self._gate.settle(Receipt.from_json(message["receipt"]))
        call = _call(message)
        if message["op"] == "tool":
            return tools.run(self._gate, call, host)
        try:
            return {"receipt": self._gate.before(call, host)}
        except Denied as denial:
            return {"denial": str(denial)}


def _running_host(launchers: list[str | None]) -> str:
    for launcher in launchers:
        with suppress(OSError):
            if launcher and (location := identify(launcher).location):
                return location
    return ""


def main() -> None:
    start = json.loads(sys.argv[1])
    config = start["config"]
    home = absolute(os.environ.get("DSH_HOME") or "~/.dsh")
    # A copy of the home must not write to the store of the original.
    if is_original := os.path.realpath(home) == os.path.realpath(config["home"]):
        home = config["home"]
    host = _running_host(start["launchers"])
    context = ThreadContext(home, store=config["store"] if is_original else None, dsh=host)
    gate = Gate(Policy(context, config.get("settings", {}), host=host))
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    Server(gate, output).serve(sys.stdin.buffer)


if __name__ == "__main__":
    main()
