# The settings behind the published figures, in the terms of params.yaml. A key that is left out must be off.
# The thesis does not say whether it kept AllenNLP 0.8's defaults, so its figures stand beside either reading.
recipes:
  thesis: &thesis
    clip: &clip {source: 400, target: 100}
    vocabulary: &vocabulary {size: 50000, lowercase: auto}
    model:
      <<: &network {word_width: 100, target_width: 30, width: 512, attention: linear}
      self_attention: &layers {width: 256, layers: 4, heads: 8, attention_width: 1024, feedforward_width: 1024, dropout: 0.1}
    train:
      <<: &adagrad {optimizer: adagrad, learning_rate: 0.15, accumulator: 0.1, batch_size: 32, sort_by_summary: false}
      epochs: 10
      clip_value: 5
      clip_norm: 2
    decode: &search {beam: 4, max_length: 100, unknown_reads_source: true}
  thesis_large: &large
    clip: *clip
    vocabulary: *vocabulary
    model: {<<: *network, word_width: 128}
    train: {<<: *adagrad, epochs: 20}
    decode: *search
  thesis_allennlp:
    <<: *thesis
    model:
      <<: *network
      source_marks: true
      self_attention: {<<: *layers, form: allennlp, dropout: 0.2, attention_dropout: 0.1, feedforward_dropout: 0.1}
  thesis_large_allennlp:
    <<: *large
    model: {<<: *network, word_width: 128, source_marks: true}
  paper:
    clip: *clip
    vocabulary: *vocabulary
    model: {<<: *network, word_width: 300, attention: additive, self_attention: *layers}
    train: {<<: *adagrad, epochs: 25, patience: 5, clip_value: 5, clip_norm: 2}
    decode: {<<: *search, beam: 3}
datasets:
  mini: {train: 3000, validation: 500}
  small: {train: 20000, validation: 1000}
  base: {train: 100000, validation: 4000}
  large: {train: all, validation: all}
embeddings:
  plain: {}
  glove: {vectors: {width: 100}}
  glove_de: {vectors: {width: 300}}
  elmo: {contextual: {layers: [0, 1, 2]}}
  elmo_tuned: {contextual: {layers: [0, 1, 2], tune: {unfreeze_per_epoch: all}}}
  gpt: {contextual: {model: openai-community/openai-gpt, layers: [-1], pooling: first}}
  bert: {contextual: {model: google-bert/bert-base-uncased, layers: [-1], pooling: first}}
  elmo_allennlp: {contextual: {layers: [0, 1, 2], dropout: 0.5}}
  elmo_tuned_allennlp: {contextual: {layers: [0, 1, 2], dropout: 0.5, tune: {unfreeze_per_epoch: all}}}
  gpt_allennlp:
    contextual: {model: openai-community/openai-gpt, layers: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], pooling: last}
  bert_allennlp:
    contextual: {model: google-bert/bert-base-uncased, layers: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], pooling: last}
  glove_mbert:
    vectors: {width: 300}
    contextual: {model: google-bert/bert-base-multilingual-cased, layers: [-1], pooling: first}
methods:
  lead3: {kind: lead, sentences: 3}
  textrank: {kind: textrank, words: 40}
  gpt2: &gpt2 {kind: continuation, model: openai-community/gpt2, tokens: 100, top_k: 2, sentences: 3}
  gpt2_tldr: {<<: *gpt2, hint: "TL;DR:"}
