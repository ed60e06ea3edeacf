"""Real AllenNLP: training it, and importing its models."""
