"""CopyNet, its encoders and attention, and the model folder."""
