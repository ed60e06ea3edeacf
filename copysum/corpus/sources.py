"""Until its last caller has moved."""

from copysum.corpus.source import Source as Source

find_sources = refuse_unwatched = None
