"""Validate and write daily bars."""
