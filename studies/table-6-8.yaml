about: "Thesis, Table 6.8: GloVe against random word vectors"
extends: _thesis
set:
  matrix: {dataset: [mini, small, base], embedding: [plain, glove]}
