"""`kbrr list`."""

from kbrr.cli import options


def list_installed(as_json: options.Json = False) -> None:
    """Show the installed tasks, systems, generators, metrics, checkers and taggers."""
    from kbrr.report.data_tables import catalogue_document
    from kbrr.specs.catalogue import catalogue

    options.print_result(catalogue(), catalogue_document, as_json)
