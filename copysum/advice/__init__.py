"""What a corpus is like, and which settings and summarizers suit it."""
