about: "What the guarded search costs in ROUGE and gains in support, on CNN/DailyMail from 3,000 pairs"
extends: _cnndm
set:
  recipe: tuned
  recipes.tuned.clip.select: false   # as when its stored results were made
  evaluate: {split: validation, size: 1000}
  report: {against: previous}
experiments:
  tuned: {}
  faithful: {recipes.tuned.decode.guard: true}   # the recipe `faithful`, without training the same model again
