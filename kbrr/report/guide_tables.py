"""Tables for `kbrr audit --guide`, and its saved result."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from kbrr.analysis.audit.cheats import CHEATS
from kbrr.locations import BENCHMARKS
from kbrr.report.table import Cell, Document, Line, Table, number

PURPOSES = {
    "overall": "Ranking systems",
    "grounded": "Seeing whether invention lowers overall",
    "informative": "Seeing whether unused knowledge lowers overall",
    "relevant": "Finding generic and off-topic replies",
    "natural": "Finding pastes, loops and cut replies",
    "fully_supported_k": "Flagging replies that invent anything",
    "faithfulness_k": "The share of what is said that is supported",
    "attribution_k": "Faithfulness of short dialogue turns",
    "contradicted_k": "Counting plain errors",
    "precision_k": "A first look at invention, with no model",
    "recall_k": "How much of the knowledge is used; it grows with length",
    "f1_k": "Comparing with papers that report knowledge F1",
    "rouge1_k": "Reproducing the thesis",
    "rouge2_k": "How much wording is taken over",
    "rougeL_k": "How much wording is taken over, in order",
    "bleu_k": "Reproducing the thesis",
    "meteor_k": "Reproducing the thesis",
    "chrf_k": "Reproducing the thesis",
    "bertscore_k": "Reproducing the thesis",
    "bleu_tg": "Comparing with shared tasks",
    "rougeL_tg": "Comparing with shared tasks",
    "chrf_tg": "Checking that steering keeps the gold's style",
    "specificity": "Finding generic replies, with no model",
    "ppl": "Noticing broken text; dull text does best",
    "length": "Explaining other scores",
    "self_bleu": "Noticing a system that uses templates",
    "distinct_2": "Noticing a small vocabulary",
    "duplicates": "Noticing a system that has collapsed",
}
SETS = {"usr": "USR", "mtrag": "MTRAG", "ragtruth-qa": "RAGTruth"}


@functools.cache
def saved_guide() -> dict[str, Any]:
    """By metric, as `kbrr audit --guide --json` gave it."""
    return json.loads((BENCHMARKS / "metric-guide.json").read_bytes())["metrics"]


def winning_kinds(found: Mapping[str, Any]) -> str:
    if not found["won_by"]:
        return "n/a"
    winners = {name for names in found["won_by"].values() for name in names}
    return ", ".join(dict.fromkeys(cheat.kind for name, cheat in CHEATS.items() if name in winners)) or "none"


def guide_document(result: Mapping[str, Any]) -> Document:
    lines = []
    for name, found in result["metrics"].items():
        figures = [found["agreement"].get(source) for source in SETS]
        cells = [Cell(number(figure["value"], digits=2) if figure else "") for figure in figures]
        lines.append(Line((name,), [Cell(PURPOSES.get(name, "")), *cells, Cell(winning_kinds(found))]))
    columns = ["Good for", "USR, Spearman", "MTRAG, Spearman", "RAGTruth, AUC", "Cheats that win it"]
    return Document([Table("What each metric is good for", ("Metric",), columns, lines, is_prose=True)])


def guide_rows(result: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        {"metric": name, "set": source, **(figure or {}), "won_by": " ".join(found["won_by"].get(source, ()))}
        for name, found in result["metrics"].items()
        for source, figure in found["agreement"].items()
    ]
