"""CopyNet: its network, its search and its model folder."""
