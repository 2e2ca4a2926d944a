"""A simulated market, and the conformance checks that run on it."""

from factorzoo.testing.check_results import CheckReport, CheckResult
from factorzoo.testing.checks import run_checks
from factorzoo.testing.order_flow import orders_frame, simulate_orders
from factorzoo.testing.pytest_support import parametrize_with_checks
from factorzoo.testing.simulation import Simulation, simulate

__all__ = [
    "CheckReport",
    "CheckResult",
    "Simulation",
    "orders_frame",
    "parametrize_with_checks",
    "run_checks",
    "simulate",
    "simulate_orders",
]
