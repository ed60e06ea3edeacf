"""Until its last caller has moved."""

from copysum.corpus.json_rows import _values
from copysum.errors import UserError


def json_values(source):
    for entry in _values(source):
        if entry.fault:
            raise UserError(entry.fault)
        yield entry.where, entry.row
