"""The times of a trading day (交易时段), in milliseconds since midnight, China Standard Time."""

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR

OPENING_AUCTION_START = 9 * HOUR + 15 * MINUTE
CANCELLATION_DEADLINE = 9 * HOUR + 20 * MINUTE
"""From here to its end, the opening auction accepts no cancellations."""
OPENING_AUCTION_END = 9 * HOUR + 25 * MINUTE
MORNING_OPEN = 9 * HOUR + 30 * MINUTE
MORNING_CLOSE = 11 * HOUR + 30 * MINUTE
NOON = 12 * HOUR
AFTERNOON_OPEN = 13 * HOUR
CLOSING_AUCTION_START = 14 * HOUR + 57 * MINUTE
CLOSE = 15 * HOUR
