# A stage's deps name the code that can change its outputs (tests/test_stage_deps.py), so that a change to the report or
# to a download's message retrains nothing.
# Every output is a file: DVC deletes an output before its stage runs, and a folder may hold files of the user's.
# DVC's run cache overlooks any key called `size` inside a section, so those keys are also named on their own.
stages:
  check:
    cmd: python -m stages.check data/checked data/links/index.json
    deps: [params.yaml,
      stages/check.py]
    outs:
      - data/checked
      - data/links/index.json: {cache: false}   # never restored, so that the links beside it are made again

  download:
    cmd: python -m stages.download data/pairs
    deps: [data/checked, data/links/local.corpus,
      stages/download.py, copysum/corpus, copysum/text]
    params: [corpus, 'corpora.${corpus}', local.corpus]
    outs: [data/pairs/info.json, data/pairs/train.jsonl, data/pairs/validation.jsonl, data/pairs/test.jsonl]

  tokenize:
    cmd: python -m stages.tokenize data/pairs data/tokenized
    deps: [data/pairs,
      stages/tokenize.py, copysum/corpus, copysum/text]
    outs: [data/tokenized/info.json, data/tokenized/train.jsonl, data/tokenized/validation.jsonl, data/tokenized/test.jsonl]

  vocab:
    cmd: python -m stages.vocab data/tokenized data/vocabulary.json
    deps: [data/tokenized,
      stages/vocab.py, copysum/text]
    params: ['recipes.${recipe}.vocabulary', 'recipes.${recipe}.vocabulary.size']
    outs: [data/vocabulary.json]

  vectors:
    matrix: {embedding: '${matrix.embedding}'}
    cmd: python -m stages.vectors ${item.embedding} data/vocabulary.json data/vectors/${key}.safetensors
    deps: [data/vocabulary.json, data/links/local.vectors,
      stages/vectors.py, copysum/embeddings, copysum/corpus, copysum/text]
    params: ['embeddings.${item.embedding}']
    outs: ['data/vectors/${key}.safetensors']

  subset:
    matrix: {dataset: '${matrix.dataset}'}
    cmd: python -m stages.subset ${item.dataset} data/tokenized data/subsets/${key}
    deps: [data/tokenized,
      stages/subset.py, copysum/corpus]
    params: [pick, 'datasets.${item.dataset}']
    outs: ['data/subsets/${key}/info.json', 'data/subsets/${key}/ids.json', 'data/subsets/${key}/train.jsonl', 'data/subsets/${key}/validation.jsonl']

  evalset:
    cmd: python -m stages.evalset data/tokenized data/evalset
    deps: [data/tokenized, data/links/evaluate.ids,
      stages/evalset.py, copysum/corpus]
    params: [evaluate, evaluate.size]
    outs: [data/evalset/info.json, data/evalset/articles.jsonl]

  embed:
    matrix: {dataset: '${matrix.dataset}', embedding: '${matrix.embedding}'}
    cmd: python -m stages.embed ${item.embedding} data/subsets/${item.dataset} data/embedded/${key}.json
    deps: ['data/subsets/${item.dataset}', data/links/local.elmo, 'data/links/embeddings.${item.embedding}',
      stages/embed.py, copysum/embeddings, copysum/hub/loading.py, copysum/compute, copysum/text]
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
      stages/train.py, stages/training.py, copysum/systems/copynet, copysum/systems/system.py, copysum/training,
      copysum/embeddings, copysum/hub/loading.py, copysum/compute, copysum/text, copysum/evaluation/rouge.py]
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
      stages/predict.py, copysum/systems/copynet, copysum/systems/system.py, copysum/training, copysum/embeddings,
      copysum/hub/loading.py, copysum/compute, copysum/text]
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
        data/links/evaluate.entailment,
        stages/score.py, copysum/__init__.py, copysum/evaluation, copysum/hub/loading.py, copysum/compute, copysum/text]
      params: [evaluate]
      outs: ['data/runs/${key}/scores.json']
      metrics:
        - metrics/${key}.json: {cache: false}

  settle:
    matrix: {system: '${systems}'}
    cmd: python -m stages.settle ${key} data/systems/${key}
    deps: [data/checked, 'data/links/models.${key}', stages/settle.py, copysum/systems]
    params: ['models.${key}']
    outs: ['data/systems/${key}/train.json', 'data/systems/${key}/decode.json']

  train_system:
    matrix: &systems {dataset: '${matrix.dataset}', system: '${systems}', seed: '${matrix.seed}'}
    cmd: >-
      python -m stages.train_system ${item.system} ${item.seed} data/systems/${item.system}/train.json
      data/subsets/${item.dataset} models/${key} data/runs/${key}/curve.csv
    deps: ['data/systems/${item.system}/train.json', 'data/subsets/${item.dataset}',
      stages/train_system.py, stages/training.py, copysum/systems, copysum/training, copysum/hub/loading.py,
      copysum/compute, copysum/text, copysum/evaluation/rouge.py]
    params: [precision, distributed]
    outs:
      - models/${key}/config.json
      - models/${key}/model.safetensors
      - models/${key}/tokenizer.json
      - models/${key}/tokenizer_config.json
      - models/${key}/README.md
      - data/runs/${key}/curve.csv

  predict_system:
    matrix: *systems
    cmd: >-
      python -m stages.predict_system models/${key} data/systems/${item.system}/decode.json data/evalset data/runs/${key}
    deps: ['models/${key}/config.json', 'models/${key}/model.safetensors', 'models/${key}/tokenizer.json',
      'data/systems/${item.system}/decode.json', data/evalset,
      stages/predict_system.py, copysum/systems, copysum/training, copysum/hub/loading.py, copysum/compute, copysum/text,
      copysum/evaluation/rouge.py]
    params: [precision]
    outs: ['models/${key}/decoding.json', 'data/runs/${key}/predictions.jsonl', 'data/runs/${key}/system.json']

  score_system:
    matrix: *systems
    <<: *score

  baseline:
    matrix: {method: '${baselines}'}
    cmd: python -m stages.baseline ${key} data/evalset data/runs/${key}
    deps: [data/evalset, 'data/links/methods.${key}',
      stages/baseline.py, copysum/systems, copysum/evaluation, copysum/corpus, copysum/hub/loading.py, copysum/compute,
      copysum/training, copysum/text]
    params: ['methods.${key}', precision]
    outs: ['data/runs/${key}/predictions.jsonl', 'data/runs/${key}/system.json']

  score_baseline:
    matrix: {method: '${baselines}'}
    <<: *score

  reference:
    matrix: &references {dataset: '${matrix.dataset}', toolkit: '${references}'}
    cmd: python -m stages.reference data/subsets/${item.dataset} data/vocabulary.json data/evalset data/runs/${key}
    deps: ['data/subsets/${item.dataset}', data/vocabulary.json, data/evalset,
      stages/reference.py, reference, copysum/systems, copysum/training/settings.py, copysum/text]
    params: ['recipes.${recipe}']
    outs: ['data/runs/${key}/model.tar.gz', 'data/runs/${key}/config.json', 'data/runs/${key}/decoding.json',
      'data/runs/${key}/predictions.jsonl', 'data/runs/${key}/system.json']

  score_reference:
    matrix: *references
    <<: *score

  plot:
    cmd: python -m stages.plot data/evalset data/runs plots
    deps: [data/evalset, data/runs,
      stages/plot.py, copysum/report, copysum/evaluation, copysum/systems/system.py,
      copysum/systems/contamination.py, copysum/text]
    params: [recipe, matrix, systems, baselines, references, report,
      pick, datasets, embeddings, methods, 'recipes.${recipe}', local.corpus]   # are they the published ones?
    outs:
      - plots/report.html   # quotes the articles, so it stays out of git
      - plots/results.md: {cache: false}
      - plots/results.csv: {cache: false}
      - plots/results.tex: {cache: false}
      - plots/curves.csv: {cache: false}
    plots:
      - plots/rouge.png: {cache: false}
      - plots/faithfulness.png: {cache: false}
      - plots/ladder.png: {cache: false}
      - plots/gain.png: {cache: false}
      - plots/curves.png: {cache: false}
      - plots/length.png: {cache: false}

plots:
  - Validation loss: {template: stages/curves.vega.json, x: epoch, y: {plots/curves.csv: validation_loss}}
  - Training loss: {template: stages/curves.vega.json, x: epoch, y: {plots/curves.csv: train_loss}}
  - Greedy validation ROUGE-1: {template: stages/curves.vega.json, x: epoch, y: {plots/curves.csv: rouge1}}
