about: "Thesis, Table 6.12: frozen against fine-tuned ELMo"
extends: _thesis
set:
  matrix: {dataset: [small, base], embedding: [elmo_allennlp, elmo_tuned_allennlp]}
