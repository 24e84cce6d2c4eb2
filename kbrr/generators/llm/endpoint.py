"""Decides where requests go, and whether the key goes with them. Only the user's environment can choose a host."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from kbrr.errors import InputError

OPENAI = "https://api.openai.com/v1"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    key: str | None = field(repr=False)
    is_users_choice: bool

    @property
    def public_url(self) -> str:
        """Without any user name, password or query."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def redacted(self, text: str) -> str:
        # Local servers are given keys such as "x" or "none", which are no secret and occur in ordinary words.
        return text.replace(self.key, "[key]") if self.key and len(self.key) >= 8 else text


def choose_endpoint(spec_url: str | None) -> Endpoint:
    chosen = (os.environ.get("OPENAI_BASE_URL") or OPENAI).rstrip("/")
    if spec_url is None or spec_url.rstrip("/") == chosen:
        return Endpoint(chosen, os.environ.get("OPENAI_API_KEY", "").strip() or None, is_users_choice=True)
    endpoint = Endpoint(spec_url.rstrip("/"), None, is_users_choice=False)
    parts = urlsplit(spec_url)
    if parts.hostname not in _LOOPBACK or "@" in parts.netloc:
        raise InputError(
            f"The system's spec would send your data to {endpoint.public_url}, which you have not chosen",
            "If you trust that host with the data and your key, set OPENAI_BASE_URL to it.",
        )
    return endpoint
