about: "The extractor on CNN/DailyMail from 3,000 pairs, with no pretrained model"
extends: _cnndm
set:
  matrix: {encoder: [], embedding: []}
  systems: [extractor]
  baselines: [lead3, oracle, other_reference]
