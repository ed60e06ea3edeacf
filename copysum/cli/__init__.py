"""The `copysum` command."""
