"""Decide how many requests may be in flight.

The `in_flight` of one request is the number that were in flight when it left, itself included.
"""

import math
import time

FLOOR = 4  # once a reply has come; few enough for the smallest server's queue
SLOW_SECONDS = 3.0  # a bad key or parameter is turned away sooner than this
OPENING_GAP = 1.1  # seconds between requests until the first reply: under a limit of 60 a minute
MOST_UNANSWERED = 40  # are risked before a reply shows that the settings work
HEADROOM = 4  # times what the server has served at once; a slow model has few reply times to grow in
STATED_HEADROOM = 2  # times what a stated rate needs at the latency seen
LARGEST_STEP = 4  # by which one slow reply raises the limit; a quick one adds 1, so it doubles each reply time
STEP_BACK = 0.5  # by which each reply lowers a limit that is too high
TOKENS_OF_OVERHEAD = 30  # a request's fixed time, in output tokens
SMOOTHING = 0.1  # the weight of each reply in the running averages
FADING = 0.99  # of the most served at once is still believed after each reply
RELENTING = 1.05  # by which the best speed is doubted when replies are slow even with few in flight
STRAY_OVERLOAD = 15  # replies since the last overload error, after which one more is taken for chance
STRAIN_CUT = 0.7  # of the limit, left as its ceiling after a time-out or an overload error
STRAIN_RECOVERY = 0.1  # added to that ceiling by each reply, until it is past the number that was too many

# For a limit that the server enforces with 429s.
SIGHTINGS = 3  # times that 429s must begin at the same number in flight, with replies in between
LARGEST = 100  # above this, an even pace does nearly as well, and a steady number in flight is no evidence
BLUR = 0.05  # of those in flight may have left the server while their replies are on the way
EXCEPTIONS = 0.1  # for the same reason, this share of replies may seem to have had too many in flight
CALM_SECONDS, CALM_REPLIES = 30, 20  # both pass before a higher number is tried: each try costs a 429
SECONDS_PER_STEP = 3  # then one more is tried this often, until a 429


class _Capacity:
    """Estimates how many requests the server works on at once, from how long replies seem to have queued.

    In a queue every reply is late, while a slow model gives some quick ones. So the best recent reply decides.
    """

    def __init__(self, seconds: float, tokens: int) -> None:
        self.latency, self._tokens = seconds, float(tokens)
        self._per_token = self._best_per_token = seconds / tokens
        self.served = 0.0

    def learn(self, seconds: float, tokens: int, in_flight: int) -> None:
        per_token = seconds / tokens
        self.latency += (seconds - self.latency) * SMOOTHING
        self._tokens += (tokens - self._tokens) * SMOOTHING
        self._per_token += (per_token - self._per_token) * SMOOTHING
        self._best_per_token = min(self._best_per_token, self._per_token)
        if in_flight <= FLOOR and per_token > HEADROOM * self._best_per_token:
            self._best_per_token *= RELENTING  # the best was luck, or the server has changed
        working = self._best_per_token * self._tokens
        queueing = max(0, seconds - self._best_per_token * tokens)
        self.served = max(self.served * FADING, in_flight * working / (working + queueing))


class ConcurrencyLimit:
    """Sets our own limit on requests in flight, from how the server copes.

    | State    | When                                | The limit                                                      |
    |----------|-------------------------------------|----------------------------------------------------------------|
    | first    | until the first reply               | 1, so that a bad key or parameter costs one request            |
    | slow     | no reply or error in a few seconds  | one more at intervals                                          |
    | steady   | after a reply                       | what a stated rate needs, or a few times the server's capacity |
    | strained | after a time-out or overload errors | is cut, and recovers slowly                                    |
    """

    def __init__(self, most: int) -> None:
        self.in_flight = 0
        self._most, self._ceiling, self._want = most, float(most), 1.0
        self._capacity: _Capacity | None = None  # until the first reply
        self._opens_at = 0.0
        self._cut_at = -math.inf
        self._too_many = 0.0
        self._since_overload = STRAY_OVERLOAD

    @property
    def size(self) -> int:
        return max(1, int(min(self._want, self._ceiling)))

    def wait(self, now: float) -> float:
        """Seconds until there is room; infinite if a request must come back first."""
        if self.in_flight < self.size:
            return 0
        if not self._capacity and self.in_flight < min(MOST_UNANSWERED, int(self._ceiling)):
            return self._opens_at - now
        return math.inf

    def enter(self, now: float) -> None:
        self._opens_at = now + (OPENING_GAP if self.in_flight else SLOW_SECONDS)
        self.in_flight += 1

    def leave(self) -> None:
        self.in_flight -= 1

    def succeeded(self, seconds: float, in_flight: int, output_tokens: int, stated_rate: float | None) -> None:
        seconds = max(seconds, 1e-6)  # a coarse clock may not have moved
        tokens = max(0, output_tokens) + TOKENS_OF_OVERHEAD
        self._since_overload += 1
        if not self._capacity:
            self._capacity = _Capacity(seconds, tokens)
            self._want = max(FLOOR, self.in_flight)
        self._capacity.learn(seconds, tokens, in_flight)
        step = min(LARGEST_STEP, max(1, seconds / SLOW_SECONDS))
        cautious = self._ceiling < self._too_many
        self._ceiling = min(self._most, self._ceiling + (STRAIN_RECOVERY * step if cautious else step))
        if stated_rate:
            self._want = FLOOR + STATED_HEADROOM * stated_rate * self._capacity.latency
            return
        target = min(self._most, max(FLOOR, HEADROOM * self._capacity.served))
        if target > self._want:
            self._want = min(target, self._want + step)
        else:
            self._want = max(target, min(self._want, self._most) - STEP_BACK)

    def overloaded(self, sent_at: float) -> None:
        if self._since_overload < STRAY_OVERLOAD:
            self.strained(sent_at)
        self._since_overload = 0

    def strained(self, sent_at: float) -> None:
        """Cut the limit after a time-out or an overload. Requests sent before the last cut say nothing new."""
        if sent_at >= self._cut_at:
            size = self.size if self._capacity else max(FLOOR, self.in_flight)
            self._too_many = min(self._ceiling, size) + 1
            self._ceiling = max(1, min(self._ceiling, size) * STRAIN_CUT)
            self._cut_at = time.monotonic()


class ServerConcurrency:
    """Finds a limit on requests in flight that the server enforces with 429s.

    | State   | When                                              | The limit                           |
    |---------|---------------------------------------------------|-------------------------------------|
    | unknown | at first, and after a 429 that it cannot explain  | none                                |
    | known   | 429s began at the same number, SIGHTINGS times    | one under that number               |
    | probing | after a while with replies and no 429             | one more at intervals, until a 429  |
    """

    def __init__(self) -> None:
        self._too_many = self._sightings = 0
        self._replies = self._replies_over = 0  # since the last 429
        self._try_at = 0.0

    @property
    def known(self) -> bool:
        return self._sightings >= SIGHTINGS

    def most(self, now: float) -> float:
        if not self.known:
            return math.inf
        if self._replies < CALM_REPLIES or now < self._try_at:
            return self._too_many - 1
        return self._too_many + (now - self._try_at) // SECONDS_PER_STEP

    def answered(self, in_flight: int) -> None:
        self._replies += 1
        if self._replies == CALM_REPLIES:
            self._try_at = max(self._try_at, time.monotonic())
        if in_flight >= int(self._too_many * (1 + BLUR)):
            self._replies_over += 1

    def suspect(self, in_flight: int) -> None:
        """Note that 429s began at this number in flight, under a limit of some kind."""
        same = abs(in_flight - self._too_many) <= BLUR * self._too_many
        disproved = self._replies_over > EXCEPTIONS * self._replies
        if not 1 < in_flight <= LARGEST:
            self._sightings = 0
        elif disproved or not (same and self._sightings):
            self._too_many, self._sightings = in_flight, 1
        elif self._replies:
            self._too_many = min(self._too_many, in_flight)
            self._sightings += 1
        self._calm_down()

    def explains(self, in_flight: int) -> bool:
        """Whether this 429 came at a number known to be too many. If not, the limit is of another kind after all."""
        if not self.known:
            return False
        one_too_high = in_flight == self._too_many - 1 and self._replies > 1
        if not 1 < in_flight <= LARGEST or (in_flight < self._too_many and not one_too_high):
            self._sightings = 0
            return False
        if self._replies or in_flight < self._too_many:  # the smallest of a burst
            self._too_many = in_flight
        self._calm_down()
        return True

    def _calm_down(self) -> None:
        self._replies = self._replies_over = 0
        self._try_at = time.monotonic() + CALM_SECONDS
