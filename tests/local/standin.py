"""A stand-in for `vllm serve`: a token per byte, a liking for "B", and a worker that ignores SIGTERM.

Words in the STANDIN variable make it misbehave as real servers do.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WORKER = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(flush=True); time.sleep(120)"


class StandIn(ThreadingHTTPServer):
    def __init__(self, model, port=0, quirks=(), context=2048, **card):
        super().__init__(("127.0.0.1", port), Handler)
        self.model, self.quirks, self.seen = model, quirks, []
        self.card = {"id": model, "owned_by": "vllm", "root": model, "max_model_len": context, **card}
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def answer(self, path, body):
        if "locked" in self.quirks:
            return 401, {"error": "Unauthorized"}
        if path == "/v1/models":
            return (404, {}) if "unlisted" in self.quirks else (200, {"data": [self.card]})
        if "messages" in body and "base" in self.quirks:
            return 400, {"error": {"message": "you must provide a chat template"}}
        prompt = body.get("prompt") or "".join(message["content"] for message in body["messages"])
        if path == "/tokenize":
            return 200, {"count": len(prompt.encode(errors="replace"))}
        if "crash" in self.quirks:
            print("torch.OutOfMemoryError: CUDA out of memory.", flush=True)
            os._exit(1)
        if "strict" in self.quirks and {"echo", "structured_outputs"} & set(body):
            return 422, {"detail": "Unexpected fields in the request"}
        reply = {"model": self.model, "usage": {"prompt_tokens": 9, "completion_tokens": 1}}
        if body.get("echo") and "deaf" not in self.quirks:
            return 200, {**reply, "choices": [self.echo(at, text) for at, text in enumerate(prompt)]}
        forced = body.get("structured_outputs") if "deaf" not in self.quirks else None
        text = forced["choice"][1] if forced else "B"
        choice = {"message": {"content": text}} if "messages" in body else {"text": text}
        if "thinks" in self.quirks:
            choice = {"message": {"content": None, "reasoning": "음"}, "finish_reason": "length"}
        return 200, {**reply, "choices": [{"index": 0, "finish_reason": "stop", **choice}]}

    def echo(self, index, text):
        tokens = [chr(byte) if "textual" in self.quirks else f"token_id:{byte}" for byte in text.encode()]
        logprobs = [None, *(-0.5 if byte == ord("B") else -2.0 for byte in text.encode()[1:])]
        return {"index": index, "text": text, "logprobs": {"tokens": tokens, "token_logprobs": logprobs}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        self.server.seen.append((self.path, body, self.headers.get("Authorization")))
        status, payload = self.server.answer(self.path, body)
        content = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


def main():
    parser = argparse.ArgumentParser()
    for name in ("command", "model", "--host", "--port"):
        parser.add_argument(name)
    parser.add_argument("--max-model-len", type=int, default=2048)
    options, _ = parser.parse_known_args()
    quirks = os.environ.get("STANDIN", "").split()
    worker = subprocess.Popen([sys.executable, "-c", WORKER], stdout=subprocess.PIPE)
    worker.stdout.readline()
    record = {"pids": [os.getppid(), os.getpid(), worker.pid], "argv": sys.argv[1:], "env": list(os.environ)}
    with open(os.environ["STANDIN_RECORD"], "a") as file:  # noqa: PTH123
        print(json.dumps(record), file=file)
    print("\x1b[32mLoading weights\x1b[0m", flush=True)
    if "oom" in quirks:
        print("torch.OutOfMemoryError: CUDA out of memory.", *["  a frame"] * 40, sep="\n")
        sys.exit("RuntimeError: Engine core initialization failed. See root cause above.")
    if "slow" in quirks:
        time.sleep(120)
    StandIn(options.model, int(options.port), quirks, options.max_model_len).serve_forever()


if __name__ == "__main__":
    main()
