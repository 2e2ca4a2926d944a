"""Trading days."""

from functools import cache

import numpy as np

from factorzoo._utils.arrays import Dates


@cache
def sessions() -> Dates:
    """Return every trading day that the exchange calendar knows, from 1991 to the end of its last year."""
    from exchange_calendars.exchange_calendar_xshg import XSHGExchangeCalendar

    holidays = np.array(XSHGExchangeCalendar.precomputed_holidays(), dtype="datetime64[D]")
    next_year = holidays.max().astype("datetime64[Y]") + np.timedelta64(1, "Y")
    days = np.arange(holidays.min(), next_year, dtype="datetime64[D]")
    return days[np.is_busday(days, holidays=holidays)]


def trading_days(observed: Dates) -> Dates:
    """Return the trading days from the first `observed` date to the last, including every observed date.

    A day that the data lacks still counts, so a window or horizon never silently extends over it.
    """
    days = np.unique(np.asarray(observed, dtype="datetime64[D]"))
    if len(days) < 2:
        return days
    calendar = sessions()
    return np.union1d(days, calendar[(calendar >= days[0]) & (calendar <= days[-1])])
