"""Decides where requests go, and whether the key goes with them. Only the user's environment can choose a host."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from kbrr.errors import InputError
from kbrr.specs.secrets import public_address

OPENAI = "https://api.openai.com/v1"
# Local servers are given keys such as "x" or "none", which are no secret and occur in ordinary words.
_SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    key: str | None = field(repr=False)
    is_users_choice: bool

    @property
    def public_url(self) -> str:
        return public_address(self.url).rstrip("/")

    @property
    def base_url(self) -> str:
        return self.url.partition("?")[0].rstrip("/")

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query))

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def redacted(self, message: str, *more_secrets: str) -> str:
        """For a server's error, which may quote what it was sent. A reply is never changed."""
        password = unquote(urlsplit(self.url).password or "")
        in_query = [value for name, value in self.query.items() if name != "api-version"]
        for secret in (self.key or "", password, *in_query, *more_secrets):
            if len(secret) >= _SHORTEST_SECRET:
                message = message.replace(secret, "[key]")
        return message


def choose_endpoint(spec_url: str | None) -> Endpoint:
    chosen = _checked(os.environ.get("OPENAI_BASE_URL") or OPENAI, "OPENAI_BASE_URL")
    if spec_url is None or _checked(spec_url, "base_url") == chosen:
        return Endpoint(chosen, os.environ.get("OPENAI_API_KEY", "").strip() or None, is_users_choice=True)
    endpoint = Endpoint(_checked(spec_url, "base_url"), None, is_users_choice=False)
    if not endpoint.is_loopback or "@" in urlsplit(spec_url).netloc:
        raise InputError(
            f"The system's spec would send your data to {endpoint.public_url}, which you have not chosen",
            "If you trust that host with the data and your key, set OPENAI_BASE_URL to it.",
        )
    return endpoint


def _checked(url: str, name: str) -> str:
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise InputError(f"{name} is not an address", "Write it as in http://localhost:11434/v1")
    return url
