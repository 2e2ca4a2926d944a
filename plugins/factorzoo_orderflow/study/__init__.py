"""``factorzoo study memory``: the first chapter of the order-flow report, on the imported orders.

`stocks`, `cross_sectional` and `intraday` compute the statistics. The `*_section` modules present them,
and `page` assembles the sections.
"""
