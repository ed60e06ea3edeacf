about: "What does each rung of pretraining add on papers' abstracts? SciTLDR from 300 to all 1,992 pairs"
set:
  corpus: scitldr
  evaluate: {split: test, size: all, entailment: true}
  matrix: {dataset: [micro], embedding: [], seed: [1, 2]}
  systems: []
  baselines: []
  models.bart_base.decode: &int8 {engine: ctranslate2, int8: true}   # searches 2.5 times as fast on a CPU
  models.bart_base_random.decode: *int8
  models.bart_large_cnn.decode: *int8
merge: true
experiments:
  plain: {systems: [extractor], matrix: {dataset: [micro, large]}, baselines: [lead1, oracle]}
  frozen_300: {systems: [extractor_minilm_frozen]}
  encoder_300: {systems: [extractor_minilm]}
  bart_300: {systems: [bart_base], matrix: {seed: [1]}}
  bart_300_random: {systems: [bart_base_random], matrix: {seed: [1]}}
  frozen_1000: {systems: [extractor_minilm_frozen], matrix: {dataset: [tiny]}}
  encoder_1000: {systems: [extractor_minilm], matrix: {dataset: [tiny]}}
  bart_1000: {systems: [bart_base], matrix: {dataset: [tiny], seed: [1]}}
  frozen_1992: {systems: [extractor_minilm_frozen], matrix: {dataset: [large]}}
  encoder_1992: {systems: [extractor_minilm], matrix: {dataset: [large]}}
  bart_cnn_300: {systems: [bart_large_cnn], matrix: {seed: [1]}}
  bart_1992: {systems: [bart_base], matrix: {dataset: [large], seed: [1]}}
  prompted: {systems: [three_shots], matrix: {seed: [1]}}
