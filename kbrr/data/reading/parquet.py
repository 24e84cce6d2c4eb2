"""Rows from Parquet, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path

from kbrr.data.reading.json_rows import within_limits
from kbrr.data.reading.rows import Row
from kbrr.errors import InputError, first_line
from kbrr.text_files import require_modest_expansion


def parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            require_modest_expansion(path, sum(group.total_byte_size for group in groups))
            records = (record for batch in file.iter_batches(256) for record in batch.to_pylist())
            for number, record in enumerate(records, start=1):
                yield within_limits(Row(f"{path}, row {number}", record, from_table=True))
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"Cannot read {path}: {first_line(error)}", "Check the path, or save it again.") from error
