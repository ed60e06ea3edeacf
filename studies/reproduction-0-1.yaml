about: "reproduction with the settings of release 0.1, without AllenNLP 0.8's defaults"
extends: _thesis
set:
  recipe: thesis
  evaluate: {size: 2000}
merge: true   # one report, as if the experiments were one matrix
experiments:
  plain: {}
  glove: {matrix: {embedding: [glove]}}
  gpt: {matrix: {embedding: [gpt]}}
  bert: {matrix: {embedding: [bert]}}
  attention: {matrix: {encoder: [attention]}}
