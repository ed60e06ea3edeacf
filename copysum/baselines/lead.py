"""The start of a tokenized document as its summary."""


def first_sentences(document: str, count: int) -> str:
    return "\n".join([line for line in document.split("\n") if line.strip()][:count])


def first_words(document: str, count: int) -> str:
    """The first `count` words, still one sentence a line."""
    sentences = []
    for line in document.split("\n"):
        if words := line.split()[:count]:
            sentences.append(" ".join(words))
            count -= len(words)
    return "\n".join(sentences)
