about: "Thesis, Table 6.4: four sizes of training set"
extends: _thesis
experiments:
  subsets:
    matrix: {dataset: [mini, small, base]}
  large:
    recipe: thesis_large_allennlp
    matrix: {dataset: [large]}
