about: "The thesis's recipe on SMALL, beside its published figures"
extends: _thesis
set:
  evaluate: {size: 2000}
  matrix: {dataset: [small]}
merge: true
experiments:
  plain: {}
  glove: {matrix: {embedding: [glove]}}
  attention: {matrix: {encoder: [attention]}}
