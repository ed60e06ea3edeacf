about: Fine-tune BART-base on 300 chats; give your copy of SAMSum with -S local.corpus=PATH
set:
  corpus: local
  evaluate: {split: validation, size: all}
  matrix: {dataset: [micro], encoder: [], embedding: []}
  systems: [bart_base]
  models.bart_base.clip.select: false   # as when its stored results were made
  baselines: [lead3]
