about: "Two published systems' output beside ours, with every measure; put their files in data/mine"
extends: _cnndm
set:
  recipe: tuned
  recipes.tuned.clip.select: false   # as when its stored results were made
  recipes.tuned.decode.guard: true   # the recipe `faithful`, with the model of mini-faithful
  evaluate: {ids: data/mine/bart-large-cnn-1000.jsonl.gz, size: 300, entailment: cross-encoder/nli-MiniLM2-L6-H768}
  systems: [extractor]
  baselines: [lead3, see2017, bart_large]
  methods:
    see2017: {kind: file, path: data/mine/see2017-pointer-gen-cov.jsonl.gz}
    bart_large: {kind: file, path: data/mine/bart-large-cnn-1000.jsonl.gz}
