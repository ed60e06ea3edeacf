about: "What does each rung of pretraining add on papers' abstracts? SciTLDR from 300 to all 1,992 pairs"
set:
  corpus: scitldr
  recipe: tuned
  evaluate: {split: test, size: all, entailment: true}
  matrix: {dataset: [micro, tiny, large], encoder: [bilstm], embedding: []}
  systems: []
  baselines: [lead1, oracle]
  models.bart_base.decode: &int8 {engine: ctranslate2, int8: true}   # searches 2.5 times as fast on a CPU
  models.bart_base_random.decode: *int8
merge: true
experiments:
  plain: {systems: [extractor]}
  frozen: {systems: [extractor_minilm_frozen]}
  encoder: {systems: [extractor_minilm, extractor_minilm_random]}
  copynet: {matrix: {embedding: [plain, minilm]}}
  bart_300: {systems: [bart_base, bart_base_random], matrix: {dataset: [micro]}}
  bart_1000: {systems: [bart_base], matrix: {dataset: [tiny]}}
  bart_1992: {systems: [bart_base], matrix: {dataset: [large]}}
