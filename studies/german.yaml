about: The tuned recipe on German Wikipedia, with and without multilingual BERT
set:
  corpus: dewiki
  methods.textrank.standalone: false   # as it was published
  recipe: tuned
  recipes.tuned.clip.select: false   # as when its stored results were made
  evaluate: {split: test, size: 2000}
  report: {measure: rouge2}
  matrix: {dataset: [mini], encoder: [bilstm], embedding: [plain, mbert]}
  systems: []
  baselines: [lead3, textrank]
