"""Shows a document in a terminal, splitting tables that are too wide rather than cutting numbers."""

from collections.abc import Iterator

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.text import Text

from kbrr.progress import printable
from kbrr.report.table import Document, Table

_GAP = 2


def print_document(document: Document, console: Console | None = None) -> None:
    console = console or Console()
    console.print(renderable(document, console.width), highlight=False)


def renderable(document: Document, width: int) -> RenderableType:
    parts: list[RenderableType] = []
    for table in document.tables:
        parts.append(Text(printable(table.title), style="bold"))
        for part in _split(table, width):
            parts += [part, Text()]
    return Group(*parts, *(Text(printable(note), style="dim") for note in document.notes))


def _split(table: Table, width: int) -> Iterator[rich.table.Table]:
    labels = [
        [Text(printable(text)) for text in (name, *(line.labels[place] for line in table.lines))]
        for place, name in enumerate(table.label_names)
    ]
    label_widths = [min(max(map(_width, column)), width * 3 // 5 // len(labels)) for column in labels]
    room = width - sum(label_widths) - _GAP * len(labels)
    batches: list[list[list[Text]]] = [[]]
    for place in range(len(table.columns)):
        column = _column(table, place)
        if (
            batches[-1]
            and not table.is_prose
            and sum(max(map(_width, cells)) + _GAP for cells in [*batches[-1], column]) > room
        ):
            batches.append([])
        batches[-1].append(column)
    for batch in batches:
        shown = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for column, label_width in zip(labels, label_widths, strict=True):
            shown.add_column(column[0], overflow="fold", width=label_width)
        for column in batch:
            shown.add_column(column[0], overflow="fold")
        for number, line in enumerate(table.lines, start=1):
            if line.starts_section:
                shown.add_row()
            shown.add_row(
                *(column[number] for column in labels + batch), style="italic dim" if line.is_unranked else ""
            )
        yield shown


def _width(text: Text) -> int:
    return cell_len(text.plain)


def _column(table: Table, place: int) -> list[Text]:
    """The header, then cells whose numbers line up."""
    cells = [line.cells[place] for line in table.lines]
    header = Text(printable(table.columns[place]))
    if table.is_prose:
        return [header, *(Text(printable(cell.text)) for cell in cells)]
    text_width = max((len(cell.text) for cell in cells), default=0)
    return [
        header,
        *(
            Text.assemble(
                printable(cell.text).rjust(text_width),
                (f" ±{cell.margin}" if cell.margin else "", "dim"),
                (cell.stars, "green"),
                (cell.marks, "yellow"),
            )
            for cell in cells
        ),
    ]
