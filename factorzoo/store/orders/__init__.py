"""Stored order-by-order data."""
