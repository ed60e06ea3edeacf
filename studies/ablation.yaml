about: "What each change from the thesis recipe to tuned is worth"
extends: _cnndm
set:
  recipe: tuned
  evaluate: {size: 2000}
  report: {against: previous}
experiments:   # each keeps the changes of the one before
  thesis: {recipe: thesis, pick: head}
  decoding:    # the search comes first, so that the later steps write summaries of like length
    recipe: thesis
    pick: head
    recipes.thesis.decode:
      min_length: 110%
      max_length: 200%
      length_penalty: 1
      block_ngrams: 3
      ban_unknown: true
      unknown_reads_source: false
  small_adam:
    pick: head
    recipes.tuned.model.attention: linear
    recipes.tuned: &plainer
      clip: {select: false}   # as when its stored results were made
      model: {tagger: false, phrase_bonus: false}
      train: {average: false}
      decode: {select_words: 0, coverage_penalty: 0}
  sampled:
    recipes.tuned.model.attention: linear
    recipes.tuned: *plainer
  attention:
    recipes.tuned: *plainer
  tuned: {recipes.tuned.clip.select: false}
