"""Decides what a failed request means: ask again, give up on that one, or stop the whole run."""

import email.utils
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass

from kbrr.errors import InputError, KbrrError
from kbrr.models.chat.replies import Reply, ServerError

LONGEST_WAIT_SECONDS = 600
_REJECTED_BEFORE_ANY_REPLY, _FAILED_IN_A_ROW = 3, 10
# Every other request would meet the same answer.
_FATAL_STATUS = {
    401: "Set OPENAI_API_KEY to a key that it accepts. A host that only the spec names gets no key.",
    403: "Check that the key may use this model.",
    404: "Check the model's name, and that the address ends in /v1.",
}
_REJECTED_STATUS = (400, 405, 415, 422)
_PASSING_STATUS = (408, 409, 429)
_PROMPT_TOO_LONG = re.compile(r"(?i)context[ _](?:length|size|window)|(?:prompt|input) is too long")


class RepeatedFailureError(KbrrError):
    """So many requests failed alike that the rest were not sent."""


class RepeatedRejectionError(RepeatedFailureError, InputError):
    """The server takes no request of this form."""


@dataclass(frozen=True)
class Outcome:
    """Of one attempt."""

    reply: Reply
    may_pass: bool = False
    wait: float | None = None
    """The seconds that the server asked for."""
    is_rejection: bool = False


def outcome_of(error: ServerError, status: int, headers: Mapping[str, str], where: str) -> Outcome:
    """Raises what no other request could escape."""
    if status == 200:  # A gateway puts its upstream's status in the body.
        status = next((int(code) for code in error.codes if re.fullmatch(r"[45]\d\d", code)), 500)
    if error.reply.status == "refused":
        return Outcome(error.reply)
    if status == 402 or "insufficient_quota" in error.codes:
        raise KbrrError(
            f"The account at {where} has no quota or credit left ({error.message})", "Add credit, then repeat."
        )
    if status in _FATAL_STATUS:
        raise InputError(f"{where} answered {status} ({error.message})", _FATAL_STATUS[status])
    if status not in _PASSING_STATUS and status < 500:
        return Outcome(error.reply, is_rejection=status in _REJECTED_STATUS)
    wait = _asked_wait(headers)
    if wait is not None and wait > LONGEST_WAIT_SECONDS:
        raise KbrrError(
            f"{where} asks for a wait of {_duration(wait)} ({wait:.0f} s): {error.message}",
            "The replies so far are saved. Repeat the command after that time.",
        )
    return Outcome(error.reply, may_pass=True, wait=wait)


class Streak:
    """Counts equal failures in a row."""

    def __init__(self, where: str) -> None:
        self._where = where
        self._reason, self._count, self._is_rejection = "", 0, False
        self._has_replied = False

    @property
    def room(self) -> int | None:
        """How many more such failures end the run. None while there is no such failure."""
        if not self._count:
            return None
        is_hopeless = self._is_rejection and not self._has_replied
        return (_REJECTED_BEFORE_ANY_REPLY if is_hopeless else _FAILED_IN_A_ROW) - self._count

    def add(self, outcome: Outcome) -> RepeatedFailureError | None:
        """The error that ends the run, once there have been enough."""
        reply = outcome.reply
        if reply.status != "failed":
            self._count, self._has_replied = 0, True
        elif not _PROMPT_TOO_LONG.search(reply.reason):
            reason = re.sub(r"\S*\d\S*", "", reply.reason)  # Less any request id.
            self._count = self._count + 1 if reason == self._reason else 1
            self._reason, self._is_rejection = reason, outcome.is_rejection
            if self.room is not None and self.room <= 0:
                return self._error(reply.reason)
        return None

    def _error(self, reason: str) -> RepeatedFailureError:
        cause = f"{self._count} requests in a row to {self._where} failed alike, so no more were sent: {reason}"
        if not self._is_rejection:
            return RepeatedFailureError(cause, "The replies so far are saved. Check the server, then repeat.")
        return RepeatedRejectionError(
            cause,
            'Check the model and its settings. A spec can drop a field, as in settings.omit = ["seed"], or rename '
            'one, as in settings.rename = { max_tokens = "max_completion_tokens" }.',
        )


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    if re.fullmatch(r"\d+(\.\d+)?", headers.get("retry-after-ms", "")):
        return float(headers["retry-after-ms"]) / 1000
    asked = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", asked):
        return float(asked)
    date = email.utils.parsedate_tz(asked)
    return None if date is None else max(0.0, email.utils.mktime_tz(date) - time.time())


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.0f} hours" if seconds >= 7200 else f"{seconds / 60:.0f} minutes"
