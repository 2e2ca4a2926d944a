"""Validate and write index membership."""
