about: "Does a writer gain from reading selected sentences of a long document? Earnings calls from ECTSum"
set:
  corpus: ectsum
  recipe: tuned
  recipes.tuned:
    clip: {source: 200, target: 110}
    vocabulary: {size: 2000}   # words such as "compname" and "rose" stand in the summaries, and are rare in the calls
    model: {target_width: 64}
    train: {epochs: 10, rouge_sample: 0}
    decode:   # chosen on validation; the summaries repeat phrases such as "earnings per share"
      {min_length: 20, max_length: 90, length_penalty: 1.3, coverage_penalty: 1.3, block_ngrams: 6, select_words: 0}
  evaluate: {split: test, size: all}
  matrix: {dataset: [large], encoder: [bilstm], embedding: [plain]}
  systems: []
  baselines: [lead3, oracle]
experiments:
  start: {recipes.tuned.clip.select: false}
  selected: {recipes.tuned.clip.select: true}
  extractor:
    matrix: {embedding: []}
    systems: [extractor]
    models.extractor.train: {epochs: 2, rouge_sample: 0}   # as the selector has
