about: "What does each rung of pretraining add on chats? Give your copy of SAMSum with -S local.corpus=PATH"
set:
  corpus: local
  recipe: tuned
  recipes.tuned.decode.min_length: 80%   # the lengths of chats' summaries vary widely
  evaluate: {split: test, size: all, entailment: true}
  matrix: {dataset: [micro, tiny, mini], encoder: [bilstm], embedding: []}
  systems: []
  baselines: [lead3, oracle]
  models.bart_base.decode: &int8 {engine: ctranslate2, int8: true}   # searches 2.5 times as fast on a CPU
  models.bart_base_random.decode: *int8
merge: true
experiments:
  plain: {systems: [extractor]}
  frozen: {systems: [extractor_minilm_frozen]}
  encoder: {systems: [extractor_minilm]}
  encoder_random: {systems: [extractor_minilm_random]}
  copynet: {matrix: {embedding: [plain, minilm]}}
  bart_300: {systems: [bart_base, bart_base_random], matrix: {dataset: [micro]}}
  bart_1000: {systems: [bart_base], matrix: {dataset: [tiny]}}
  bart_3000: {systems: [bart_base], matrix: {dataset: [mini]}}
