"""Params, studies and the workspace."""
