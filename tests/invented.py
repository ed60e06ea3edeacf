"""Invented reports in a few languages. The third sentence of each is its news, from which the summaries are made."""

import csv
import random

SENTENCES = {
    "en": "The council of {0} met on the square for an hour and spoke with the people.",
    "fr": "Le conseil de {0} est réuni dans une salle pour parler avec les habitants du quartier.",
    "de": "Der Rat von {0} trifft sich auf dem Platz und spricht mit den Leuten aus der Stadt.",
    "es": "El consejo de {0} se reúne en la plaza para hablar con los vecinos de la ciudad.",
    "it": "Il consiglio di {0} si riunisce in piazza per parlare con gli abitanti della città.",
    "nl": "De raad van {0} is op het plein bijeen en spreekt met de mensen die er wonen.",
}
NEWS = {
    "en": "Now {0} will close the old bridge by the mill for two weeks this spring.",
    "fr": "Désormais {0} ferme le vieux pont du moulin pour deux semaines au printemps.",
}
SUMMARIES = {"copied": "{1}", "reworded": "Drivers face detours while workers mend a crossing near {0}", "short": "{0}"}


def pairs(count, language="en", summaries="copied", seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        names = ["".join(rng.choices("bdlmnr", k=3)).capitalize() + rng.choice(["ona", "ule"]) for _ in range(4)]
        sentences = [SENTENCES[language].format(name) for name in names]
        sentences[2] = NEWS.get(language, SENTENCES[language]).format(names[2])
        yield " ".join(sentences), SUMMARIES[summaries].format(names[2], sentences[2])


def write_table(path, rows, header=("document", "summary"), delimiter=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    return path
