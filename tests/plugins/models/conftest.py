from tests.training.conftest import harness, single_thread

__all__ = ["harness", "single_thread"]
