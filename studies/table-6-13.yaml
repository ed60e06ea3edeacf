about: "Thesis, Table 6.13: GPT-2 without training, with and without TL;DR:"
set:
  corpus: cnndm
  recipe: thesis
  evaluate: {split: test, size: all}
  matrix: {dataset: [], embedding: []}
  baselines: [lead3, gpt2, gpt2_tldr]
