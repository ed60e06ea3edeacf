about: "Paper, Tables 1 and 2: German Wikipedia with GloVe and multilingual BERT"
set:
  corpus: swisstext
  methods.textrank.standalone: false   # as it was published
  recipe: paper
  evaluate: {split: test, size: all}
  matrix: {dataset: [large], encoder: [attention], embedding: [plain, glove_de, glove_mbert]}
  systems: []
  baselines: [lead3, textrank]
