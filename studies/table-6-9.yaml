about: "Thesis, Table 6.9: contextual embeddings on BASE"
extends: _thesis
set:
  matrix: {dataset: [base], embedding: [plain, glove, elmo_allennlp, gpt_allennlp, bert_allennlp]}
