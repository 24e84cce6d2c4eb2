"""`kbrr list`."""

import json

from kbrr.cli import options


def list_installed(as_json: options.Json = False) -> None:
    """Show the installed tasks, systems, generators and metrics."""
    from kbrr.report.table import Cell, Document, Line, Table
    from kbrr.report.terminal import print_document
    from kbrr.specs.catalogue import catalogue

    listed = catalogue()
    if as_json:
        print(json.dumps(listed, indent=2))
        return
    tables = [
        Table(kind.title(), ("name",), [""], [Line((name,), [Cell(text)]) for name, text in own.items()], is_prose=True)
        for kind, own in listed.items()
    ]
    print_document(Document(tables))
