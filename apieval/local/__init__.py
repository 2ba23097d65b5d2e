"""Open models on a server that apieval starts, or that the user runs."""

from apieval.local.backend import Backend, identify
from apieval.local.client import NoChatTemplate, probe
from apieval.local.server import Server, serve

__all__ = ["Backend", "NoChatTemplate", "Server", "identify", "probe", "serve"]
