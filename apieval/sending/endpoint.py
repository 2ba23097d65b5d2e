"""An open endpoint, and what a command has learnt of it."""

from dataclasses import dataclass

from apieval.providers.clients import Client
from apieval.providers.function_client import FunctionClient
from apieval.sending.local import Server
from apieval.sending.ratelimit.limiter import RateLimiter
from apieval.sending.recorder import Recorder
from apieval.sending.retry.policy import FailurePolicy
from apieval.sending.retry.waiting import OutageGate


@dataclass(frozen=True)
class OpenEndpoint:
    client: Client | FunctionClient
    server: Server | None  # of an open model
    limiter: RateLimiter
    gate: OutageGate
    policy: FailurePolicy
    recorder: Recorder
