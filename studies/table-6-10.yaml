about: "Thesis, Table 6.10: contextual embeddings on SMALL and MINI"
extends: _thesis
set:
  matrix: {dataset: [mini, small], embedding: [plain, glove, elmo_allennlp, gpt_allennlp]}
