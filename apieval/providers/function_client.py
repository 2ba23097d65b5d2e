"""The client for a user's own function. It makes one call where the HTTP client makes one request."""

import inspect
import json
import math
from collections.abc import Callable

from apieval.errors import Fault
from apieval.functions import Function, Question
from apieval.functions.tracebacks import own_traceback, type_and_place
from apieval.jsontext import dump
from apieval.providers import tokens
from apieval.providers.catalog import ModelRules
from apieval.providers.clients import Response
from apieval.types import ModelConfig, Timing

# Calls at one time, unless --concurrency is given. A plain function may not be safe to call from several threads.
PLAIN_CONCURRENCY = 1
ASYNC_CONCURRENCY = 8


class FunctionClient:
    def __init__(self, function: Function, rules: ModelRules, say: Callable[[str], None]) -> None:
        self._function, self._ratio, self._say = function, tokens.ratio(rules), say
        self._has_shown_error = False
        loaded = function.load()
        is_async = inspect.iscoroutinefunction(loaded) or inspect.iscoroutinefunction(type(loaded).__call__)
        self.concurrency = ASYNC_CONCURRENCY if is_async else PLAIN_CONCURRENCY

    async def ask(self, config: ModelConfig, content: bytes, *, stream: bool, heard: Callable[[], None]) -> Response:
        question = Question(**json.loads(content)["question"])  # all new objects, which it is free to change
        sent = self._input_tokens(question)
        seconds, text, error = await self._function.call(question)
        if error is not None:
            raise self._raised(error)
        if not isinstance(text, str):
            raise Fault("raised", f"it returned {'None' if text is None else type(text).__name__}, and not text")
        body = {"text": text, "estimated_tokens": {"input": sent, "output": math.ceil(len(text) * self._ratio)}}
        return Response(200, {}, dump(body).decode(), Timing(seconds))

    def _raised(self, error: BaseException) -> Fault:
        if not self._has_shown_error:
            self._has_shown_error = True
            self._say(f"{self._function.title} failed on a question. Its first error:\n{own_traceback(error)}")
        return Fault("raised", f"it raised {type_and_place(error)}")

    def _input_tokens(self, question: Question) -> int:
        """As the dry run estimates them, since a function reports none."""
        sizes = [len(message["content"]) * self._ratio + tokens.PER_MESSAGE for message in question.messages]
        return round(sum(sizes)) + tokens.PER_REQUEST
