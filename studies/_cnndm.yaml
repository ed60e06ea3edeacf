about: What the studies on CNN/DailyMail share
set:
  corpus: cnndm
  evaluate: {split: test, size: all}
  matrix: {dataset: [mini], encoder: [bilstm], embedding: [plain]}
  systems: []
  baselines: [lead3]
