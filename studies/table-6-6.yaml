about: "Thesis, Table 6.6: the biLSTM against self-attention"
extends: _thesis
set:
  matrix: {dataset: [mini, small, base], encoder: [bilstm, attention]}
