"""The parameters of an order layout, and their validated form."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

import factorzoo as fz
from factorzoo.files import Source, Table, TimeFormat, normalize_column_name
from factorzoo_readers.headers import HeaderMatcher

OrderField = Literal["date", "asset", "time", "side", "price", "qty", "number", "buy_number", "sell_number"]
RowKind = Literal["status", "cancel", "trade", "market", "order"]
ROW_KINDS: tuple[RowKind, ...] = get_args(RowKind)
"""The row kinds, in the order in which their rules are evaluated."""

_OPTIONAL_FIELDS = ("date", "asset")  # an option or the file's path can supply them
_DEFAULT_SIDES: SideCodes = {
    "buy": ["B", "buy", "1", "买", "买入"],
    "sell": ["S", "sell", "-1", "卖", "卖出"],
}


def _to_list(value: object) -> list[object]:
    """Wrap a single value in a list. None is a value here: it is the code of a blank cell."""
    return list(value) if isinstance(value, list | tuple) else [value]


_Name = Annotated[str, BeforeValidator(str)]  # YAML parses an unquoted name such as 1 as a number
_Codes = Annotated[list[str | int | float | bool | None], BeforeValidator(_to_list)]
_Rule = Annotated[dict[_Name, _Codes], Field(min_length=1)]
NameList = Annotated[list[_Name], BeforeValidator(_to_list)]
FieldColumns = dict[OrderField, NameList]
RowRules = dict[RowKind, Annotated[list[_Rule], BeforeValidator(_to_list)]]
SideCodes = dict[Literal["buy", "sell"], _Codes]


class TableParameters(BaseModel):
    """The parameters that describe one table of a layout: its orders, or its separate trades."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    columns: FieldColumns | None = None
    names: NameList = []
    rows: RowRules | None = None


@lru_cache(maxsize=1 << 10, typed=True)
def normalize_code(code: object) -> str:
    """Return the key by which codes are compared: 2, "2", "2.0" and "+2" are equal, as are "b" and "B"."""
    text = unicodedata.normalize("NFKC", "" if code is None else str(code)).strip("\0 \t'\"").casefold()
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text


class RowRule(NamedTuple):
    """A row is of this `kind` if every column in `codes`, by normalized name, has one of its codes."""

    kind: RowKind
    codes: Mapping[str, frozenset[str]]


class TableSchema:
    """The columns and row kinds of one table of a layout. `primary_kind` is "order" or "trade"."""

    def __init__(self, primary_kind: RowKind, parameters: TableParameters) -> None:
        header_keys = set(map(normalize_column_name, parameters.names))
        columns = {field: [field] for field in get_args(OrderField) if field in header_keys}
        columns.update(parameters.columns or {})
        rules_by_kind = parameters.rows or {}
        self.fields = tuple(columns)
        self.rules = [_create_rule(kind, rule) for kind in ROW_KINDS for rule in rules_by_kind.get(kind, [])]
        self.default_kind = None if primary_kind in rules_by_kind else primary_kind
        """The kind of a row that matches no rule, or None if such a row is an error."""
        self.row_kinds = {rule.kind for rule in self.rules} | {self.default_kind}
        self.rule_columns = list(dict.fromkeys(key for rule in self.rules for key in rule.codes))

        required_fields = ["time", "price", "qty"]
        if primary_kind == "order":
            required_fields.append("side")
        if "trade" in self.row_kinds:
            required_fields += ["buy_number", "sell_number"]
        for field in required_fields:
            if field not in columns:
                raise fz.FactorzooError(f"`columns` must include `{field}`, got {list(columns)}.")
        columns |= {format_rule_field(key): [key] for key in self.rule_columns}
        self.matcher = HeaderMatcher(columns, names=parameters.names, optional_fields=_OPTIONAL_FIELDS)

    def find_table(self, source: Source) -> Table | None:
        """Return the matching table of `source`, or None. A headerless table must have no extra columns."""
        table = self.matcher.find_table(source)
        if table is None or (self.matcher.names and len(table.names) != len(self.matcher.names)):
            return None
        return table


def format_rule_field(column_key: str) -> str:
    """Return the field name under which the `HeaderMatcher` locates a column that a rule reads."""
    return f"rule {column_key}"


def _create_rule(kind: RowKind, rule: Mapping[str, _Codes]) -> RowRule:
    codes = {normalize_column_name(name): frozenset(map(normalize_code, rule[name])) for name in rule}
    return RowRule(kind, codes)


@dataclass(frozen=True)
class OrderLayout:
    """A validated order layout. `OrderTable` documents the parameters."""

    order_schema: TableSchema
    trade_schema: TableSchema | None
    signs_by_code: Mapping[str, int]
    """1 for each normalized code of a buy, and -1 for each of a sell."""
    price_scale: float
    lot_size: int
    time_format: TimeFormat
    exchange: str | None

    def __post_init__(self) -> None:
        fields = self.order_schema.fields
        if self.trade_schema is not None and "number" not in fields and "buy_number" not in fields:
            raise fz.FactorzooError("`columns` must include `number`, which joins the orders to `trades`.")
        if ("buy_number" in fields) != ("sell_number" in fields):
            raise fz.FactorzooError("`columns` must include both `buy_number` and `sell_number`, or neither.")

    @property
    def schemas(self) -> list[TableSchema]:
        return [self.order_schema] if self.trade_schema is None else [self.order_schema, self.trade_schema]

    def find_table(self, source: Source) -> tuple[TableSchema, Table] | None:
        """Return the first schema that matches `source`, with the table, or None."""
        for schema in self.schemas:
            table = schema.find_table(source)
            if table is not None:
                return schema, table
        return None


def map_side_codes(sides: SideCodes | None) -> dict[str, int]:
    """Convert the parameter `sides` to `OrderLayout.signs_by_code`."""
    if sides is None:
        sides = _DEFAULT_SIDES
    buy_codes = set(map(normalize_code, _to_list(sides.get("buy", []))))
    sell_codes = set(map(normalize_code, _to_list(sides.get("sell", []))))
    if not buy_codes or not sell_codes or buy_codes & sell_codes:
        raise fz.FactorzooError(
            f"`sides` must have different codes for `buy` and `sell`, as in {{buy: B, sell: S}}; got {sides}."
        )
    return dict.fromkeys(sorted(buy_codes), 1) | dict.fromkeys(sorted(sell_codes), -1)
