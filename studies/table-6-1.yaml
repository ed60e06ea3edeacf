about: "Thesis, Table 6.1: CopyNet on all of CNN/DailyMail, against Lead-3"
extends: _thesis
set:
  recipe: thesis_large_allennlp
  matrix: {dataset: [large]}
