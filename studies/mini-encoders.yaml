about: "Does a pretrained encoder help the extractor? CNN/DailyMail from 3,000 pairs, on validation"
extends: _cnndm
set:
  evaluate: {split: validation, size: 1000}
  matrix: {encoder: [], embedding: []}
merge: true
experiments:
  plain: {systems: [extractor]}
  frozen: {systems: [extractor_minilm_frozen]}
  tuned: {systems: [extractor_minilm]}
  random: {systems: [extractor_minilm_random]}
