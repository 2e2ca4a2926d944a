"""Stored daily bars, and the market data that results from overlaying their imports."""
