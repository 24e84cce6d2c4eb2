"""kbrr: does this system use its knowledge better than that one, what does it invent, and is the difference real?"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kbrr.api.checking import check
    from kbrr.api.planning import power
    from kbrr.api.running import run
    from kbrr.api.scoring import compare, score
    from kbrr.api.steering import steer
    from kbrr.api.tuning import tune
    from kbrr.errors import InputError, KbrrError
    from kbrr.metrics.base import MeanMetric
    from kbrr.protocols import Checker, Generator, Metric, NoValue, SetMetric, Tagger
    from kbrr.records import Claim, Entity, Example, Passage, Request, Response, Statement
    from kbrr.report.report import Report

__all__ = [
    "Checker",
    "Claim",
    "Entity",
    "Example",
    "Generator",
    "InputError",
    "KbrrError",
    "MeanMetric",
    "Metric",
    "NoValue",
    "Passage",
    "Report",
    "Request",
    "Response",
    "SetMetric",
    "Statement",
    "Tagger",
    "check",
    "compare",
    "power",
    "run",
    "score",
    "steer",
    "tune",
]
# Imported on first use, so that the command starts quickly.
_HOMES = {
    "api.checking": ["check"],
    "api.planning": ["power"],
    "api.running": ["run"],
    "api.scoring": ["compare", "score"],
    "api.steering": ["steer"],
    "api.tuning": ["tune"],
    "errors": ["InputError", "KbrrError"],
    "metrics.base": ["MeanMetric"],
    "protocols": ["Checker", "Generator", "Metric", "NoValue", "SetMetric", "Tagger"],
    "records": ["Claim", "Entity", "Example", "Passage", "Request", "Response", "Statement"],
    "report.report": ["Report"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"kbrr.{home}"), name)
    raise AttributeError(f"module 'kbrr' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
