"""Validate and write order-by-order data."""
