"""Orders the systems that differ only in the strength of a bias."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from kbrr.runs.run import System
from kbrr.storage import fingerprint

Points = list[tuple[float, str]]
"""Strengths in order, each with its system."""
Curves = dict[tuple[str, str], Points]


def curves_of(systems: Mapping[str, System]) -> Curves:
    """By task and family. The same model without steering, whatever its name, is the point at 1."""
    unsteered: dict[tuple[str, str], str] = {}
    biased: dict[tuple[str, str, str], Points] = defaultdict(list)
    for name, system in systems.items():
        if system.record.curve:
            family, strength = system.record.curve
            biased[system.origin, family, _without_steering(system)].append((strength, name))
        elif not system.record.signature.get("profile"):
            unsteered.setdefault((system.origin, _without_steering(system)), name)
    models_of_family = Counter((origin, family) for origin, family, _ in biased)
    curves: Curves = {}
    for (origin, family, model), points in biased.items():
        plain = unsteered.get((origin, model))
        label = family if models_of_family[origin, family] == 1 else f"{family} ({plain or points[0][1]})"
        curves[origin, label] = sorted([*points, (1.0, plain)] if plain else points)
    return curves


def _without_steering(system: System) -> str:
    signature = system.record.signature
    # A chat model's layout only says where a bias falls.
    steering = {"profile", "layout"} if signature.get("generator") == "chat" else {"profile"}
    return fingerprint({key: value for key, value in signature.items() if key not in steering})
