"""One column of tokenized records, as lists of words."""

from collections.abc import Iterator, Sequence

from copysum.files import Record


class Clipped(Sequence[list[str]]):
    """The first `limit` words of each record's `column`, split on demand so that a large corpus stays on disk."""

    def __init__(self, records: Sequence[Record], column: str, limit: int) -> None:
        self.records, self.column, self.limit = records, column, limit

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: int) -> list[str]:  # type: ignore[override]
        return self._words(self.records[index])

    def __iter__(self) -> Iterator[list[str]]:
        return map(self._words, self.records)

    def _words(self, record: Record) -> list[str]:
        return record[self.column].split(maxsplit=self.limit)[: self.limit]
