"""Tell an endpoint that stays down from passing faults."""

import time

from apieval.errors import Fault, FaultKind

# Seconds of nothing but failures, after which we stop.
NEVER_UP_SECONDS = 5.0
DOWN_SECONDS = 15.0
THROTTLED_SECONDS = 90.0  # longer than any per-minute window
LONGEST_PAUSE = 600.0  # a longer Retry-After is a quota, not a rate limit


class Health:
    def __init__(self) -> None:
        self.proven = False  # it has answered during this command
        self._since = self._patience = 0.0
        self._keys: list[str] = []  # of the failures since the last answer

    def answered(self) -> None:
        self.proven, self._keys = True, []

    def failed(self, key: str, fault: Fault, retry_after: float | None) -> float:
        """How long everyone should pause. Raises a fault for the whole run when waiting is no use."""
        now = time.monotonic()
        if retry_after and retry_after > LONGEST_PAUSE:
            kind: FaultKind = "credit" if fault.kind == "throttled" else "down"
            raise Fault(kind, f"{fault} (it asks us to wait {retry_after / 60:,.0f} minutes)")
        if not self._keys:
            self._since, self._patience = now, DOWN_SECONDS if self.proven else NEVER_UP_SECONDS
        self._keys.append(key)
        streak = len(self._keys)
        if fault.kind == "throttled" or retry_after:
            self._patience = THROTTLED_SECONDS
        # A few questions that always fail are no sign that the endpoint is down.
        if streak >= 3 and now - self._since > self._patience and (not self.proven or len(set(self._keys)) >= 4):
            raise Fault("down", f"{fault} (nothing but failures for {now - self._since:.0f} s)")
        if retry_after is not None:
            return retry_after
        return min(1.0, 0.05 * (streak - 5)) if streak > 5 else 0
