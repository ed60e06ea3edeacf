"""Until its last caller has moved."""

from copysum.corpus.pairs import Tally as Tally
from copysum.corpus.pairs import read_corpus as read_corpus

read_path = None
