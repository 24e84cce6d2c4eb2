"""What a reader can take away: the table, and each system's outputs."""

import base64
import gzip
from pathlib import Path

from kbrr.analysis.standings import Contender, Standings
from kbrr.report.markup import markdown_text, to_markdown
from kbrr.report.row_files import to_csv
from kbrr.report.standings import rank_text, standings_document
from kbrr.runs.exporting import outputs_text

_TYPES = {".md": "text/markdown;charset=utf-8", ".csv": "text/csv;charset=utf-8", ".gz": "application/gzip"}


def markdown_of(title: str, boards: list[Standings]) -> bytes:
    tables = [to_markdown(standings_document(standings)) for standings in boards]
    return _marked_as_unicode("\n".join([f"# {markdown_text(title)}\n", *tables]))


def csv_of(standings: Standings) -> bytes:
    rows = []
    for name, contender in standings.contenders.items():
        row: dict[str, object] = {"system": name}
        row |= {f"rank by {metric}": rank_text(ranks.get(name)) for metric, ranks in standings.ranks.items()}
        for metric in standings.metrics:
            estimate = contender.estimates[metric]
            row |= {metric: estimate.value, f"{metric} low": estimate.low, f"{metric} high": estimate.high}
        rows.append(row | dict(contender.counts))
    return _marked_as_unicode(to_csv(rows))


def outputs_of(contender: Contender) -> bytes | None:
    """None for an entry that another group published, whose own address is given."""
    if isinstance(contender.outputs, Path):
        return contender.outputs.read_bytes()
    if contender.outputs or contender.system.record.reference:
        return None
    return gzip.compress(outputs_text(contender.system.responses).encode(), compresslevel=6, mtime=0)


def data_address(name: str, content: bytes) -> str:
    return f"data:{_TYPES.get(Path(name).suffix, 'image/png')};base64,{base64.b64encode(content).decode()}"


def _marked_as_unicode(text: str) -> bytes:
    """Without the mark, a browser or a spreadsheet guesses another encoding for a file on disk."""
    return text.encode("utf-8-sig")
