about: What the thesis's tables share
extends: _cnndm
set:
  recipe: thesis_allennlp
  pick: head
