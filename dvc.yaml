# A stage's deps name the library modules that it imports and no more (tests/test_stage_deps.py),
# so that a change to a figure retrains nothing.
stages:
  check:
    cmd: python -m stages.check data/checked
    deps: [params.yaml]
    outs: [data/checked]

  download:
    cmd: python -m stages.download data/corpus
    deps: [data/checked, '${local.corpus}', stages/download.py]
    params: [corpus, 'corpora.${corpus}']
    outs: [data/corpus]

  tokenize:
    cmd: python -m stages.tokenize data/corpus data/tokenized
    deps: [data/corpus, stages/tokenize.py]
    outs: [data/tokenized]

  vocab:
    cmd: python -m stages.vocab data/tokenized data/vocabulary.json
    deps: [data/tokenized, stages/vocab.py]
    params: ['recipes.${recipe}.vocabulary']
    outs: [data/vocabulary.json]

  vectors:
    matrix: {embedding: '${matrix.embedding}'}
    cmd: python -m stages.vectors ${item.embedding} data/vocabulary.json data/vectors/${key}.safetensors
    deps: [data/vocabulary.json, '${local.vectors}', stages/vectors.py]
    params: ['embeddings.${item.embedding}']
    outs: ['data/vectors/${key}.safetensors']

  subset:
    matrix: {dataset: '${matrix.dataset}'}
    cmd: python -m stages.subset ${item.dataset} data/tokenized data/subsets/${key}
    deps: [data/tokenized, stages/subset.py]
    params: [pick, 'datasets.${item.dataset}']
    outs: ['data/subsets/${key}']

  evalset:
    cmd: python -m stages.evalset data/tokenized data/evalset
    deps: [data/tokenized, stages/evalset.py]
    params: [evaluate]
    outs: [data/evalset]

  embed:
    matrix: {dataset: '${matrix.dataset}', embedding: '${matrix.embedding}'}
    cmd: python -m stages.embed ${item.embedding} data/subsets/${item.dataset} data/embedded/${key}.json
    deps: ['data/subsets/${item.dataset}', '${local.elmo}', stages/embed.py]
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
    deps:
      - data/subsets/${item.dataset}
      - data/vocabulary.json
      - data/vectors/${item.embedding}.safetensors
      - data/embedded/${item.dataset}-${item.embedding}.json
      - stages/train.py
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
    deps:
      - models/${key}/config.json
      - models/${key}/vocabulary.json
      - models/${key}/weights.safetensors
      - data/evalset
      - stages/predict.py
    params: ['recipes.${recipe}.decode', precision]
    outs:
      - models/${key}/decoding.json   # written here, so that changing the beam retrains nothing
      - data/runs/${key}/predictions.jsonl
      - data/runs/${key}/system.json

  score:
    matrix: *runs
    <<: &score
      cmd: python -m stages.score data/evalset data/runs/${key} metrics/${key}.json
      deps:
        - data/evalset
        - data/runs/${key}/predictions.jsonl
        - data/runs/${key}/system.json
        - stages/score.py
      outs: ['data/runs/${key}/scores.json']
      metrics:
        - metrics/${key}.json: {cache: false}

  baseline:
    matrix: {method: '${baselines}'}
    cmd: python -m stages.baseline ${key} data/evalset data/runs/${key}
    deps: [data/evalset, stages/baseline.py]
    params: ['methods.${key}', precision]
    outs: ['data/runs/${key}/predictions.jsonl', 'data/runs/${key}/system.json']

  score_baseline:
    matrix: {method: '${baselines}'}
    <<: *score

  reference:
    matrix: &references {dataset: '${matrix.dataset}', toolkit: '${references}'}
    cmd: python -m stages.reference data/subsets/${item.dataset} data/vocabulary.json data/evalset data/runs/${key}
    deps: ['data/subsets/${item.dataset}', data/vocabulary.json, data/evalset, reference, stages/reference.py]
    params: ['recipes.${recipe}']
    outs: ['data/runs/${key}/model.tar.gz', 'data/runs/${key}/predictions.jsonl', 'data/runs/${key}/system.json']

  score_reference:
    matrix: *references
    <<: *score

  plot:
    cmd: python -m stages.plot data/evalset data/runs plots
    deps: [data/evalset, data/runs, stages/plot.py]
    params: [recipe, matrix, baselines, references, report]
