about: Does my CopyNet or BART write better from selected sentences than from a document's start?
set:
  recipe: tuned
experiments:
  start: {recipes.tuned.clip.select: false, models.bart_base.clip.select: false}
  selected: {recipes.tuned.clip.select: true, models.bart_base.clip.select: true}
