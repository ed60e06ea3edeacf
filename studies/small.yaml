about: "Does the gain from pretraining shrink with more news? CNN/DailyMail from 3,000 and 20,000 pairs"
extends: _cnndm
set:
  recipe: faithful
  recipes.faithful.clip.select: false   # as when its stored results were made
  recipes.faithful.train.epochs: 4   # at both sizes; its own 12 would take hours at 20,000 pairs
  evaluate: {size: 1000}
  matrix: {embedding: []}
merge: true
experiments:
  extractor_3000: {systems: [extractor]}
  extractor_20000: {systems: [extractor], matrix: {dataset: [small]}}
  plain_3000: {matrix: {embedding: [plain]}}
  plain_20000: {matrix: {embedding: [plain], dataset: [small]}}
  minilm_3000: {matrix: {embedding: [minilm]}}
  minilm_20000: {matrix: {embedding: [minilm], dataset: [small]}}
