"""The cache key: a hash of all that decides a reply, and nothing else. It must never change."""

from apieval.jsontext import digest
from apieval.types import Json, Route


def cache_key(route: Route, body: Json, sample: int) -> str:
    return digest(
        {
            "endpoint": route.endpoint,
            "path": route.path,
            "headers": route.headers,
            "body": body,
            "revision": route.revision,
            "sample": sample,
        }
    )
