about: "Does pretraining help the tuned recipe, and more so with less data?"
extends: _cnndm
set:
  recipe: tuned
  recipes.tuned.clip.select: false   # as when its stored results were made
  evaluate: {size: 2000}
  matrix: {embedding: [plain, glove, bert]}
merge: true
experiments:
  sizes: {matrix: {dataset: [micro, tiny], seed: [1]}}
  seeds: {matrix: {dataset: [mini], seed: [1, 2, 3]}}
