"""Until its last caller has moved."""

from copysum.corpus.source import decode_lines as decode_lines
