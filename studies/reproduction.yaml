about: "The thesis's recipe on MINI, beside its published figures"
extends: _thesis
set:
  evaluate: {size: 2000}
merge: true   # one report, as if the experiments were one matrix
experiments:
  plain: {}
  glove: {matrix: {embedding: [glove]}}
  gpt: {matrix: {embedding: [gpt_allennlp]}}
  bert: {matrix: {embedding: [bert_allennlp]}}
  attention: {matrix: {encoder: [attention]}}
