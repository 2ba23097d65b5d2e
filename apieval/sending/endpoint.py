"""An open endpoint, and what a command has learnt of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from apieval.providers.clients import Client
from apieval.sending.ratelimit.limiter import RateLimiter
from apieval.sending.retry.outages import Health
from apieval.sending.retry.streaming import Transport

if TYPE_CHECKING:
    from apieval.sending.local import Server


@dataclass(frozen=True)
class OpenEndpoint:
    client: Client
    server: "Server | None"  # of an open model
    limiter: RateLimiter
    health: Health
    transport: Transport
