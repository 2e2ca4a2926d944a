"""Where order factors run: on this machine's threads, or on a Dask cluster that shares the workspace."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.parallel import cores
from factorzoo.engine.tasks import TaskResult, compute_partitions
from factorzoo.protocols import Factor
from factorzoo.protocols.order_source import OrderPartition
from factorzoo.registry import load_installed_plugins
from factorzoo.registry.methods import Method, compute_fingerprints
from factorzoo.registry.plugins import FILE_MODULE_PREFIX

_WORKER_TIMEOUT_SECONDS = 60
_PARTITIONS_PER_CLUSTER_TASK = 16  # amortizes the scheduler's overhead

type Factors = Mapping[str, Factor[Any]]
type MethodFingerprints = Mapping[tuple[str, str], str | None]
"""By (package, method name)."""


@dataclass(frozen=True)
class TaskExecutor:
    """Runs `compute_partitions` asynchronously."""

    submit: Callable[[Factors, Sequence[OrderPartition]], Future[TaskResult]]
    get_thread_count: Callable[[], int]
    """Returns how many tasks can run at once now. A cluster may grow or shrink."""
    partitions_per_task: int


def open_executor(
    methods: Sequence[Method], jobs: int | None = None, scheduler: object = None
) -> AbstractContextManager[TaskExecutor]:
    """Open an executor for factors of `methods`.

    It has `jobs` threads, unless `scheduler` is a Dask scheduler's address or a ``distributed.Client``.
    """
    if jobs is not None and jobs < 1:
        raise FactorzooError(f"`jobs` must be at least 1, got {jobs}.")
    return _open_threads(jobs or cores()) if scheduler is None else _open_cluster(scheduler, methods)


@contextmanager
def _open_threads(thread_count: int) -> Iterator[TaskExecutor]:
    threads = ThreadPoolExecutor(thread_count)

    def submit(factors: Factors, partitions: Sequence[OrderPartition]) -> Future[TaskResult]:
        return threads.submit(compute_partitions, factors, partitions)

    try:
        yield TaskExecutor(submit, lambda: thread_count, partitions_per_task=1)
    finally:
        threads.shutdown(cancel_futures=True)


@contextmanager
def _open_cluster(scheduler: Any, methods: Sequence[Method]) -> Iterator[TaskExecutor]:
    try:
        import cloudpickle
        from distributed import Client
    except ImportError as error:
        raise FactorzooError(
            'A cluster needs Dask. In factorzoo\'s source directory, run: pip install ".[cluster]"'
        ) from error
    installed_methods = set(_get_installed_factor_methods().values())
    fingerprints = {
        (method.package, method.name): fingerprint
        for method, fingerprint in compute_fingerprints(installed_methods.intersection(methods)).items()
    }
    for method in methods:
        if method.definition.__module__.startswith(FILE_MODULE_PREFIX):  # workers cannot import a plugin file
            cloudpickle.register_pickle_by_value(sys.modules[method.definition.__module__])
    with ExitStack() as stack:
        try:
            client = scheduler if isinstance(scheduler, Client) else stack.enter_context(Client(scheduler))
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            raise FactorzooError(
                f"No Dask worker could be reached through {scheduler}: {error}. Check that `dask scheduler` "
                "and at least one `dask worker` are running."
            ) from error
        workers = client.get_executor(pure=False)
        stack.callback(workers.shutdown, wait=False)

        def submit(factors: Factors, partitions: Sequence[OrderPartition]) -> Future[TaskResult]:
            payload = cloudpickle.dumps(factors)
            future: Future[TaskResult] = workers.submit(_run_on_worker, fingerprints, payload, partitions)
            return future

        yield TaskExecutor(
            submit, lambda: max(sum(client.nthreads().values()), 1), _PARTITIONS_PER_CLUSTER_TASK
        )


def _get_installed_factor_methods() -> dict[tuple[str, str], Method]:
    return {
        (method.package, method.name): method
        for plugin in load_installed_plugins()
        for method in plugin.methods
        if method.kind == "factors"
    }


def _run_on_worker(
    expected_fingerprints: MethodFingerprints, payload: bytes, partitions: Sequence[OrderPartition]
) -> TaskResult:
    """Run one task, but only with the caller's code: the values are stored under the caller's fingerprint."""
    import cloudpickle
    from distributed import get_worker

    worker = f"The worker {get_worker().address}"
    methods = _get_installed_factor_methods()
    fingerprints = compute_fingerprints(methods[key] for key in expected_fingerprints if key in methods)
    for (package, name), expected in expected_fingerprints.items():
        if (package, name) not in methods:
            raise FactorzooError(
                f"{worker} lacks the plugin {package}, which supplies {name}. Install it there, and "
                "restart the worker."
            )
        if fingerprints[methods[package, name]] != expected:
            raise FactorzooError(
                f"{worker} has different code for {package} from this machine. Install the same version on "
                "both, and restart the worker."
            )
    try:
        factors = cloudpickle.loads(payload)
    except ImportError as error:
        raise FactorzooError(
            f"{worker} lacks a module that a factor needs ({error}). Install it there."
        ) from error
    return compute_partitions(factors, partitions)
