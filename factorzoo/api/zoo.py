"""`Zoo`: every command of the command line as a method, on one workspace."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.option_parsing import Day, Names, parse_day
from factorzoo.api.commands import CORE_COMMANDS, run_plugin_command
from factorzoo.api.scaffold import create_plugin_package
from factorzoo.api.tearsheet_options import FactorInput, resolve_factor_inputs, to_unique_tuple
from factorzoo.engine import Engine
from factorzoo.files import Files
from factorzoo.ingest.report import ImportReport
from factorzoo.market import Market
from factorzoo.protocols import ImportOptions, SheetRequest, TearSheet
from factorzoo.registry import Catalogue, create_object_plugin, load_file_plugin, load_installed_plugins
from factorzoo.store.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from factorzoo.api.results import UpdateReport
    from factorzoo.api.status import Status
    from factorzoo.testing import CheckReport
    from factorzoo.training import TrainingReport

type PathLike = str | os.PathLike[str]


class Zoo:
    """A workspace: the directory `workspace`, else ``FACTORZOO_WORKSPACE``, else ``./zoo``.

    `plugins` names Python files to load beside the installed plugins.
    """

    def __init__(self, workspace: PathLike | None = None, *, plugins: Iterable[PathLike] = ()) -> None:
        self.workspace = Workspace(workspace)
        self._plugin_files = [Path(path) for path in plugins]
        self._registered_components: list[object] = []
        self._catalogue: Catalogue | None = None
        self._catalogue_key: object = None

    def __repr__(self) -> str:
        return f"Zoo({str(self.workspace.root)!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the catalogue, which another process builds for itself."""
        return vars(self) | {"_catalogue": None, "_catalogue_key": None}

    @property
    def catalogue(self) -> Catalogue:
        """Every name known now. It follows edits to plugin files and to the workspace's registry."""
        return self._refresh_catalogue()

    def register[Component](self, thing: Component) -> Component:
        """Add a factor, universe, model, reader or section to this object alone. Works as a decorator."""
        self._registered_components.append(thing)
        try:
            self._refresh_catalogue()
        except FactorzooError:
            self._registered_components.pop()
            raise
        return thing

    def engine(self, *, jobs: int | None = None, scheduler: object = None) -> Engine:
        """Return an engine on a snapshot of the workspace, for commands that plugins add."""
        from factorzoo.store.orders.order_store import OrderStore

        self.workspace.require_exists()
        manifest = self.workspace.read_manifest()

        def load_stored_market() -> Market | None:
            from factorzoo.store.bars.bar_store import load_market

            return load_market(self.workspace, manifest)

        return Engine(
            self.catalogue,
            load_stored_market,
            OrderStore(self.workspace, manifest),
            workspace=self.workspace,
            simulated=manifest.simulated,
            jobs=jobs,
            scheduler=scheduler,
        )

    def import_orders(
        self,
        files: Files,
        *,
        layout: str | None = None,
        date: Day | None = None,
        asset: str | None = None,
        as_published: bool = False,
        encoding: str | None = None,
    ) -> ImportReport:
        """Import order-by-order data (逐笔委托) from files, directories, globs, archives or DataFrames."""
        from factorzoo.ingest.pipeline import import_files

        options = ImportOptions(layout, parse_day(date), asset, as_published=as_published, encoding=encoding)
        return import_files("orders", self.workspace, self.catalogue.get_readers("orders"), files, options)

    def import_bars(
        self,
        files: Files,
        *,
        layout: str | None = None,
        date: Day | None = None,
        asset: str | None = None,
        prices: Literal["raw", "proportional", "additive"] | None = None,
        encoding: str | None = None,
    ) -> ImportReport:
        """Import daily bars (日线), or anything else that joins them by date and asset."""
        from factorzoo.ingest.pipeline import import_files

        options = ImportOptions(layout, parse_day(date), asset, prices, encoding=encoding)
        return import_files("bars", self.workspace, self.catalogue.get_readers("bars"), files, options)

    def import_members(
        self,
        files: Files,
        universe: str,
        *,
        layout: str | None = None,
        date: Day | None = None,
        encoding: str | None = None,
    ) -> ImportReport:
        """Import an index's members (成分股) as the universe named `universe`."""
        from factorzoo.ingest.pipeline import import_files

        options = ImportOptions(layout, parse_day(date), universe=universe, encoding=encoding)
        return import_files("members", self.workspace, self.catalogue.get_readers("members"), files, options)

    def remove(self, target: int | str) -> str:
        """Undo an import, by its number or file name, or delete a trained model. Return what was removed."""
        from factorzoo.api.remove import remove_target

        return remove_target(self.workspace, target)

    def status(self) -> Status:
        """Report what the workspace holds, and the data problems that would affect results."""
        from factorzoo.api.status import build_status

        return build_status(self.engine())

    def list(self, tag: Names = (), *, kind: str = "factors") -> pd.DataFrame:
        """List the catalogue's factors, or its ``universes``, ``models`` or ``layouts``."""
        import pandas as pd

        return pd.DataFrame([item.describe() for item in self.catalogue.listed(kind, tag)]).set_index("name")

    def show(self, name: str) -> dict[str, Any]:
        """Return the definition of a factor, universe, model or layout."""
        return self.catalogue.find_item(name).describe()

    def plugins(self) -> pd.DataFrame:
        """List each plugin's version, state and contributions."""
        import pandas as pd

        return pd.DataFrame([plugin.describe() for plugin in self.catalogue.plugins])

    def compute(
        self,
        names: Names = (),
        *,
        tag: Names = (),
        start: Day | None = None,
        end: Day | None = None,
        daily: bool = False,
        jobs: int | None = None,
        scheduler: object = None,
    ) -> pd.DataFrame:
        """Return factors as a DataFrame indexed by (date, asset). `daily` skips smoothing.

        Order factors run on `jobs` threads, or on `scheduler`: a Dask address or a ``distributed.Client``.
        """
        from factorzoo.api.results import build_long_frame

        selected = self.catalogue.select(names, tag)
        engine = self.engine(jobs=jobs, scheduler=scheduler)
        return build_long_frame(engine, engine.run(selected, start, end), daily)

    def update_factors(
        self,
        names: Names = (),
        *,
        tag: Names = (),
        start: Day | None = None,
        end: Day | None = None,
        daily: bool = False,
        output: PathLike | None = None,
        jobs: int | None = None,
        scheduler: object = None,
    ) -> UpdateReport:
        """Update the stored values of factors, and write them to `output`, a .csv or .parquet file, if given.

        This is ``factorzoo compute``. Without `names` or `tag`, it takes every order factor. The other
        options are those of `compute`.
        """
        from factorzoo.api.results import update_factors

        selected = self.catalogue.select(names, tag, required=False)
        engine = self.engine(jobs=jobs, scheduler=scheduler)
        if not selected and engine.orders.get_day_digests():
            selected = [
                item.name for item in engine.catalogue.listed("factors") if item.instance.inputs.orders
            ]
        output_path = None if output is None else Path(output)
        return update_factors(engine, engine.catalogue.select(selected), start, end, daily, output_path)

    def tearsheet(
        self,
        factors: FactorInput | Sequence[FactorInput] = (),
        *,
        tag: Names = (),
        universe: Names | None = None,
        horizon: int | Iterable[int] | None = None,
        start: Day | None = None,
        end: Day | None = None,
        groups: int = SheetRequest.groups,
        rebalance: str | int = SheetRequest.rebalance,
        cost: float | None = None,
        neutralize: Names | None = None,
        benchmark: str | None = None,
        split: Day | None = None,
        direction: Literal[1, -1] | None = None,
        entry: Literal["next_open", "close"] = SheetRequest.entry,
        filters: bool = SheetRequest.filters,
        lang: Literal["en", "zh"] = SheetRequest.lang,
        evaluator: str = "standard",
        command: str = "",
    ) -> TearSheet:
        """Evaluate factors given by name, as files, or as a Series or DataFrame.

        The options are those of ``factorzoo tearsheet``. `command` replaces the call that the page prints.
        """
        request = SheetRequest(
            resolve_factor_inputs(self.catalogue, factors, tag),
            universes=to_unique_tuple(universe),
            horizons=to_unique_tuple(horizon) or SheetRequest.horizons,
            start=parse_day(start),
            end=parse_day(end),
            groups=groups,
            rebalance=rebalance,
            cost=cost,
            neutralize=to_unique_tuple(neutralize),
            benchmark=benchmark,
            split=parse_day(split),
            direction=direction,
            entry=entry,
            filters=filters,
            lang=lang,
            command=command,
        )
        return self.catalogue.evaluator(evaluator).evaluate(self.engine(), request)

    def train(
        self,
        model: str,
        *,
        name: str,
        features: Names = (),
        tag: Names = (),
        train_end: Day | None = None,
        universe: str = "all",
        horizon: int | None = None,
        seed: int = 0,
        label: Literal["rank", "return", "up"] | None = None,
        scale: Literal["rank", "zscore", "minmax"] | None = None,
        refit: int = 6,
        params: Mapping[str, Any] | None = None,
    ) -> TrainingReport:
        """Fit `model` on some factors. Its out-of-sample predictions become the factor `name`.

        With `train_end` there is one fit; without it, one every `refit` months. The model learns from the
        stocks of `universe`, and scores all. `horizon`, `label` and `scale` default to 20, ``rank`` and
        ``rank``; for a classifier, to 1, ``up`` and ``minmax``. `params` override the model's registry entry.
        """
        from factorzoo.training import train_model

        return train_model(
            self.engine(),
            model,
            name=name,
            features=self.catalogue.select(features, tag),
            train_end=train_end,
            universe=universe,
            horizon=horizon,
            seed=seed,
            label=label,
            scale=scale,
            refit=refit,
            params=params,
        )

    def new(self, folder: PathLike, name: str | None = None) -> str:
        """Write a working plugin package into the directory `folder`. Return the next steps."""
        return create_plugin_package(Path(folder), name)

    def check(self, names: Names = (), *, tag: Names = ()) -> CheckReport:
        """Run the conformance checks on factors or models: by default, on all that are not built in."""
        from factorzoo.testing import run_checks

        return run_checks(self.catalogue, names, tag)

    def run(self, command: str, *arguments: object, **options: object) -> Any:
        """Run a command that a plugin added, such as ``"demo"``. Its function defines the options."""
        return run_plugin_command(self.catalogue, command, (self, *arguments), options)

    def study(self, name: str, **options: object) -> Any:
        """Run the plugin command ``study NAME``, such as ``"memory"`` or ``"trend"``."""
        return self.run(f"study {name}", **options)

    def _refresh_catalogue(self) -> Catalogue:
        """Return the catalogue, rebuilding it if one of its sources has changed."""
        from factorzoo.training.trained_model import load_trained_factors

        registry_path = self.workspace.root / "registry.yaml"
        trained_factors = load_trained_factors(self.workspace, self._refresh_catalogue)
        key = (
            [path.read_bytes() if path.is_file() else None for path in (registry_path, *self._plugin_files)],
            [id(component) for component in self._registered_components],
            [(item.name, item.params) for item in trained_factors],
        )
        if self._catalogue is None or key != self._catalogue_key:
            user_plugins = [load_file_plugin(path) for path in self._plugin_files]
            if self._registered_components:
                user_plugins.append(create_object_plugin(self._registered_components))
            self._catalogue = Catalogue(
                load_installed_plugins(), user_plugins, registry_path, trained_factors, CORE_COMMANDS
            )
            self._catalogue_key = key
        return self._catalogue
