"""Hub models that are known to have been trained on a corpus, and so are no fair rival on it."""

import re

# A part of the name of a corpus, and the parts by which hub models that were trained on it are named.
_TRAINED_ON = {
    ("cnn", "dailymail"): ("CNN/DailyMail", r"cnn|dailymail|(?<![a-z])t5(?![-_]v1)|(?<![a-z])t0"),
    ("samsum",): ("SAMSum", r"samsum|flan|(?<![a-z])t0"),
    ("xsum",): ("XSum", r"xsum|flan|(?<![a-z])t0"),
    ("scitldr",): ("SciTLDR", r"scitldr|catts"),
    ("dialogsum",): ("DialogSum", r"dialogsum"),
    ("billsum",): ("BillSum", r"billsum"),
    ("multinews", "multi_news"): ("Multi-News", r"multi[-_]?news|flan"),
    ("arxiv",): ("arXiv", r"arxiv"),
    ("pubmed",): ("PubMed", r"pubmed"),
    ("orangesum",): ("OrangeSum", r"orangesum"),
}


def trained_on(model: str, corpus: str) -> str:
    """Why `model` is not ranked on `corpus`, or nothing. Both go by their names, so this misses some."""
    name = model.rstrip("/").rpartition("/")[2].lower()
    for parts, (title, pattern) in _TRAINED_ON.items():
        if re.search(pattern, name) and any(part in corpus.lower() for part in parts):
            return f"{model} was trained on {title}"
    return ""
