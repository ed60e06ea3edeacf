# A stage's deps name the library modules that it imports and no more (tests/test_stage_deps.py),
# so that a change to a figure retrains nothing.
# Every output is a file: DVC deletes an output before its stage runs, and a folder may hold files of the user's.
# DVC's run cache overlooks any key called `size` inside a section, so those keys are also named on their own.
stages:
  check:
    cmd: python -m stages.check data/checked
    deps: [params.yaml,
      stages/check.py, stages/context.py, copysum/downloads.py, copysum/errors.py, copysum/files.py, copysum/params.py, copysum/workspace.py,
      copysum/settings.py, copysum/baselines/settings.py, copysum/corpus/settings.py, copysum/decoding/settings.py,
      copysum/embeddings/settings.py, copysum/model/settings.py, copysum/report/settings.py, copysum/text/settings.py,
      copysum/training/settings.py]
    outs: [data/checked]

  download:
    cmd: python -m stages.download data/corpus
    deps: [data/checked, '${local.corpus}',
      stages/download.py, stages/context.py, copysum/downloads.py, copysum/errors.py, copysum/files.py,
      copysum/settings.py, copysum/corpus/build.py, copysum/corpus/cleaning.py, copysum/corpus/decoding.py,
      copysum/corpus/mediawiki.py, copysum/corpus/pairs.py, copysum/corpus/parallel.py, copysum/corpus/plaintext.py,
      copysum/corpus/reading.py, copysum/corpus/records.py, copysum/corpus/settings.py, copysum/corpus/sources.py,
      copysum/corpus/splits.py, copysum/corpus/tables.py, copysum/corpus/wikitext.py, copysum/text/characters.py]
    params: [corpus, 'corpora.${corpus}']
    outs: [data/corpus/info.json, data/corpus/train.jsonl, data/corpus/validation.jsonl, data/corpus/test.jsonl]

  tokenize:
    cmd: python -m stages.tokenize data/corpus data/tokenized
    deps: [data/corpus,
      stages/tokenize.py, stages/context.py, copysum/downloads.py, copysum/errors.py, copysum/files.py,
      copysum/settings.py, copysum/corpus/parallel.py, copysum/corpus/settings.py, copysum/corpus/splits.py,
      copysum/corpus/tokenizing.py, copysum/text/characters.py, copysum/text/raw.py, copysum/text/sentences.py,
      copysum/text/words.py]
    outs: [data/tokenized/info.json, data/tokenized/train.jsonl, data/tokenized/validation.jsonl, data/tokenized/test.jsonl]

  vocab:
    cmd: python -m stages.vocab data/tokenized data/vocabulary.json
    deps: [data/tokenized,
      stages/vocab.py, stages/context.py, copysum/errors.py, copysum/files.py, copysum/settings.py,
      copysum/text/settings.py, copysum/text/vocabulary.py]
    params: ['recipes.${recipe}.vocabulary', 'recipes.${recipe}.vocabulary.size']
    outs: [data/vocabulary.json]

  vectors:
    matrix: {embedding: '${matrix.embedding}'}
    cmd: python -m stages.vectors ${item.embedding} data/vocabulary.json data/vectors/${key}.safetensors
    deps: [data/vocabulary.json, '${local.vectors}',
      stages/vectors.py, stages/context.py, copysum/downloads.py, copysum/errors.py, copysum/files.py,
      copysum/settings.py, copysum/embeddings/settings.py, copysum/embeddings/vector_files.py,
      copysum/embeddings/vectors.py, copysum/text/vocabulary.py]
    params: ['embeddings.${item.embedding}']
    outs: ['data/vectors/${key}.safetensors']

  subset:
    matrix: {dataset: '${matrix.dataset}'}
    cmd: python -m stages.subset ${item.dataset} data/tokenized data/subsets/${key}
    deps: [data/tokenized,
      stages/subset.py, stages/context.py, copysum/downloads.py, copysum/errors.py, copysum/files.py,
      copysum/settings.py, copysum/corpus/settings.py, copysum/corpus/splits.py, copysum/corpus/subsets.py]
    params: [pick, 'datasets.${item.dataset}']
    outs: ['data/subsets/${key}/info.json', 'data/subsets/${key}/ids.json', 'data/subsets/${key}/train.jsonl', 'data/subsets/${key}/validation.jsonl']

  evalset:
    cmd: python -m stages.evalset data/tokenized data/evalset
    deps: [data/tokenized,
      stages/evalset.py, stages/context.py, copysum/downloads.py, copysum/errors.py, copysum/files.py,
      copysum/settings.py, copysum/corpus/settings.py, copysum/corpus/splits.py, copysum/corpus/subsets.py]
    params: [evaluate, evaluate.size]
    outs: [data/evalset/info.json, data/evalset/articles.jsonl]

  embed:
    matrix: {dataset: '${matrix.dataset}', embedding: '${matrix.embedding}'}
    cmd: python -m stages.embed ${item.embedding} data/subsets/${item.dataset} data/embedded/${key}.json
    deps: ['data/subsets/${item.dataset}', '${local.elmo}',
      stages/embed.py, stages/context.py, copysum/downloads.py, copysum/errors.py, copysum/files.py,
      copysum/hardware.py, copysum/linear.py, copysum/settings.py, copysum/embeddings/contextual.py,
      copysum/embeddings/elmo.py, copysum/embeddings/elmo_weights.py, copysum/embeddings/hub.py,
      copysum/embeddings/hub_files.py, copysum/embeddings/pieces.py, copysum/embeddings/pretrained.py,
      copysum/embeddings/settings.py, copysum/embeddings/store.py, copysum/text/clipped.py, copysum/text/settings.py]
    params: ['embeddings.${item.embedding}', 'recipes.${recipe}.clip', precision]
    outs: ['data/embedded/${key}.json']

  train:
    matrix: &runs
      dataset: ${matrix.dataset}
      encoder: ${matrix.encoder}
      embedding: ${matrix.embedding}
      seed: ${matrix.seed}
    cmd: >-
      python -m stages.train ${item.encoder} ${item.embedding} ${item.seed} data/subsets/${item.dataset}
      data/vocabulary.json data/vectors/${item.embedding}.safetensors
      data/embedded/${item.dataset}-${item.embedding}.json models/${key} data/runs/${key}/curve.csv
    deps: ['data/subsets/${item.dataset}', data/vocabulary.json, 'data/vectors/${item.embedding}.safetensors',
      'data/embedded/${item.dataset}-${item.embedding}.json',
      stages/train.py, stages/context.py, copysum/downloads.py, copysum/errors.py, copysum/files.py,
      copysum/hardware.py, copysum/linear.py, copysum/settings.py, copysum/decoding/penalties.py,
      copysum/decoding/prediction.py, copysum/decoding/search.py, copysum/decoding/selection.py,
      copysum/decoding/settings.py, copysum/embeddings/contextual.py, copysum/embeddings/elmo.py,
      copysum/embeddings/elmo_weights.py, copysum/embeddings/hub.py, copysum/embeddings/hub_files.py,
      copysum/embeddings/mix.py, copysum/embeddings/pieces.py, copysum/embeddings/pretrained.py,
      copysum/embeddings/settings.py, copysum/embeddings/store.py, copysum/evaluation/markup.py,
      copysum/evaluation/rouge.py, copysum/evaluation/stemming.py, copysum/model, copysum/text/clipped.py,
      copysum/text/sentences.py, copysum/text/settings.py, copysum/text/vocabulary.py, copysum/training]
    params:
      - embeddings.${item.embedding}
      - recipes.${recipe}.clip
      - recipes.${recipe}.model
      - recipes.${recipe}.train
      - precision
      - distributed
    outs:
      - models/${key}/config.json
      - models/${key}/vocabulary.json
      - models/${key}/weights.safetensors
      - data/runs/${key}/curve.csv

  predict:
    matrix: *runs
    cmd: python -m stages.predict models/${key} data/evalset data/runs/${key}
    deps: ['models/${key}/config.json', 'models/${key}/vocabulary.json', 'models/${key}/weights.safetensors',
      data/evalset,
      stages/predict.py, stages/context.py, copysum/downloads.py, copysum/errors.py, copysum/files.py,
      copysum/hardware.py, copysum/journal.py, copysum/linear.py, copysum/settings.py, copysum/decoding/penalties.py,
      copysum/decoding/prediction.py, copysum/decoding/search.py, copysum/decoding/selection.py,
      copysum/decoding/settings.py, copysum/embeddings/contextual.py, copysum/embeddings/elmo.py,
      copysum/embeddings/elmo_weights.py, copysum/embeddings/hub.py, copysum/embeddings/hub_files.py,
      copysum/embeddings/mix.py, copysum/embeddings/pieces.py, copysum/embeddings/pretrained.py,
      copysum/embeddings/settings.py, copysum/embeddings/store.py, copysum/model, copysum/text/clipped.py,
      copysum/text/sentences.py, copysum/text/settings.py, copysum/text/vocabulary.py]
    params: ['recipes.${recipe}.decode', precision]
    outs:
      - models/${key}/decoding.json   # written here, so that changing the beam retrains nothing
      - data/runs/${key}/predictions.jsonl
      - data/runs/${key}/system.json

  score:
    matrix: *runs
    <<: &score
      cmd: python -m stages.score data/evalset data/runs/${key} metrics/${key}.json
      deps: [data/evalset, 'data/runs/${key}/predictions.jsonl', 'data/runs/${key}/system.json',
        stages/score.py, stages/context.py, copysum/errors.py, copysum/files.py, copysum/settings.py,
        copysum/evaluation/evalset.py, copysum/evaluation/markup.py, copysum/evaluation/measures.py,
        copysum/evaluation/rouge.py, copysum/evaluation/scores.py, copysum/evaluation/stemming.py,
        copysum/evaluation/uncertainty.py]
      outs: ['data/runs/${key}/scores.json']
      metrics:
        - metrics/${key}.json: {cache: false}

  baseline:
    matrix: {method: '${baselines}'}
    cmd: python -m stages.baseline ${key} data/evalset data/runs/${key}
    deps: [data/evalset,
      stages/baseline.py, stages/context.py, copysum/errors.py, copysum/files.py, copysum/hardware.py,
      copysum/journal.py, copysum/linear.py, copysum/settings.py, copysum/baselines, copysum/embeddings/hub_files.py,
      copysum/embeddings/pretrained.py, copysum/text/characters.py, copysum/text/raw.py, copysum/text/readable.py,
      copysum/text/sentences.py, copysum/text/words.py]
    params: ['methods.${key}', precision]
    outs: ['data/runs/${key}/predictions.jsonl', 'data/runs/${key}/system.json']

  score_baseline:
    matrix: {method: '${baselines}'}
    <<: *score

  reference:
    matrix: &references {dataset: '${matrix.dataset}', toolkit: '${references}'}
    cmd: python -m stages.reference data/subsets/${item.dataset} data/vocabulary.json data/evalset data/runs/${key}
    deps: ['data/subsets/${item.dataset}', data/vocabulary.json, data/evalset, reference/allennlp-pins.txt,
      reference/allennlp_copynet.py, reference/allennlp_run.py,
      stages/reference.py, stages/context.py, copysum/errors.py, copysum/files.py, copysum/settings.py,
      copysum/decoding/settings.py, copysum/model/settings.py, copysum/text/clipped.py, copysum/text/sentences.py,
      copysum/text/settings.py, copysum/text/vocabulary.py, copysum/training/settings.py]
    params: ['recipes.${recipe}']
    outs: ['data/runs/${key}/model.tar.gz', 'data/runs/${key}/predictions.jsonl', 'data/runs/${key}/system.json']

  score_reference:
    matrix: *references
    <<: *score

  plot:
    cmd: python -m stages.plot data/evalset data/runs plots
    deps: [data/evalset, data/runs,
      stages/plot.py, stages/context.py, copysum/errors.py, copysum/files.py, copysum/settings.py,
      copysum/evaluation/evalset.py, copysum/evaluation/markup.py, copysum/evaluation/measures.py,
      copysum/evaluation/rouge.py, copysum/evaluation/scores.py, copysum/evaluation/stemming.py,
      copysum/evaluation/uncertainty.py, copysum/report]
    params: [recipe, matrix, baselines, references, report]
    outs:
      - plots/report.html   # quotes the articles, so it stays out of git
      - plots/results.md: {cache: false}
      - plots/results.csv: {cache: false}
      - plots/results.tex: {cache: false}
      - plots/curves.csv: {cache: false}
    plots:
      - plots/rouge.png: {cache: false}
      - plots/gain.png: {cache: false}
      - plots/curves.png: {cache: false}
      - plots/length.png: {cache: false}

plots:
  - Validation loss: {template: stages/curves.vega.json, x: epoch, y: {plots/curves.csv: validation_loss}}
  - Training loss: {template: stages/curves.vega.json, x: epoch, y: {plots/curves.csv: train_loss}}
  - Greedy validation ROUGE-1: {template: stages/curves.vega.json, x: epoch, y: {plots/curves.csv: rouge1}}
