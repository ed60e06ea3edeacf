about: "Beat Lead-3 on CNN/DailyMail from 3,000 pairs"
extends: _cnndm
set:
  recipe: tuned
  recipes.tuned.clip.select: false   # as when its stored results were made
