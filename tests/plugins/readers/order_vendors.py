"""Simulated order files in each vendor's layout, generated from orders whose exchange sequence is known."""

import numpy as np
import polars as pl
from polars import col

from factorzoo.testing import orders_frame

CONTINUOUS_START, CONTINUOUS_END = 34_200_000, 53_820_000


def publish_orders(batch, seed=0):
    """Return the frames that the exchanges would publish: orders with cancels, and trades, in time order.

    A third of the continuous orders fill immediately in two trades, some only partially.
    """
    rng = np.random.default_rng(seed)
    order_count = int(batch.offsets[-1])
    draws = rng.random(order_count)
    rows = orders_frame(batch).with_columns(
        pl.Series("time", batch.time),
        pl.Series("price", batch.price_e4),
        pl.Series("draw", draws),
        col("asset").cast(pl.String),
    )
    rows = rows.sort("time", maintain_order=True).with_columns(
        number=pl.int_range(2, order_count + 2) * 2, shanghai=col("asset").str.ends_with(".SH")
    )
    rows = rows.with_columns(first_number=col("number").first().over("asset"))
    rows = rows.with_columns(
        filled=pl.when(~col("time").is_between(CONTINUOUS_START, CONTINUOUS_END) | (col("price") <= 100))
        .then(0)
        .when(col("number") == col("first_number"))
        .then(0)
        .when(col("draw") < 0.3)
        .then("qty")
        .when(col("draw") < 0.36)
        .then(col("qty") // 2)
        .otherwise(0)
    )
    resting_orders = rows.with_columns(qty=col("qty") - col("filled") * col("shanghai")).filter(
        col("qty") > 0
    )
    cancels = resting_orders.filter((col("draw") > 0.8) & col("shanghai"))
    orders = pl.concat([resting_orders.with_columns(cancel=False), cancels.with_columns(cancel=True)])

    takers = rows.filter(col("filled") > 0)
    fills = [
        takers.with_columns(
            qty=col("filled") // 2,
            price=col("price") - 100 * col("side").cast(pl.Int32),
            rest="first_number",
        ),
        takers.with_columns(qty=col("filled") - col("filled") // 2, rest=col("first_number") - 1),
    ]
    auction = rows.filter(col("number") == col("first_number")).with_columns(
        time=pl.lit(54_000_000, pl.Int32),
        price=col("price").clip(100),
        rest=col("first_number") - 1,
    )
    trades = pl.concat([*fills, auction]).with_columns(
        buy=pl.when(col("side") > 0).then("number").otherwise("rest"),
        sell=pl.when(col("side") > 0).then("rest").otherwise("number"),
    )
    return orders.sort("number", maintain_order=True), trades.sort("time", "number", maintain_order=True)


def _encode_side(buy, sell):
    return pl.when(col("side") > 0).then(pl.lit(buy)).otherwise(pl.lit(sell))


def _encode_type(cancel, shanghai, market, limit):
    order_type = pl.when("cancel").then(pl.lit(cancel)).when("shanghai").then(pl.lit(shanghai))
    return order_type.when(col("price") == 0).then(pl.lit(market)).otherwise(pl.lit(limit))


NUMERIC_TIME = col("time") // 3_600_000 * 10**7 + col("time") // 60_000 % 60 * 10**5 + col("time") % 60_000
CLOCK_TIME = pl.concat_str(
    (col("time") // 3_600_000).cast(pl.String).str.zfill(2),
    pl.lit(":"),
    (col("time") // 60_000 % 60).cast(pl.String).str.zfill(2),
    pl.lit(":"),
    (col("time") // 1000 % 60).cast(pl.String).str.zfill(2),
    pl.lit("."),
    (col("time") % 1000).cast(pl.String).str.zfill(3),
)
NUMERIC_DATE = (
    col("date").dt.year().cast(pl.Int64) * 10_000
    + col("date").dt.month().cast(pl.Int64) * 100
    + col("date").dt.day()
)
CODE, YUAN = col("asset").str.head(6), col("price") / 10_000
# Shenzhen publishes a market order with a meaningless price.
PUBLISHED_PRICE = pl.when((col("price") == 0) & ~col("shanghai")).then(10_000).otherwise("price")


def to_plain(orders):
    """Convert published Shenzhen orders, which are complete."""
    price = pl.when(col("price") > 0).then(YUAN)
    return orders.select(
        "date", "asset", time=CLOCK_TIME, side=_encode_side("B", "S"), price=price, qty="qty"
    )


def to_datayes_sse(orders, trades):
    return (
        orders.select(
            DataStatus=0,
            OrderIndex=col("number") + 7,
            OrderChannel=6,
            SecurityID=CODE,
            OrderTime=CLOCK_TIME,
            OrderType=_encode_type("D", "A", "", ""),
            OrderNO="number",
            OrderPrice=YUAN,
            Balance="qty",
            OrderBSFlag=_encode_side("B", "S"),
            BizIndex=col("number") + 9,
            LocalTime=CLOCK_TIME,
            SeqNo=col("number") * 3,
        ),
        trades.select(
            DataStatus=0,
            TradeIndex="number",
            TradeChan=6,
            SecurityID=CODE,
            TradTime=CLOCK_TIME,
            TradPrice=YUAN,
            TradVolume="qty",
            TradeMoney=(YUAN * col("qty")).round(2),
            TradeBuyNo="buy",
            TradeSellNo="sell",
            TradeBSFlag=_encode_side("B", "S"),
            BizIndex=col("number") + 9,
            LocalTime=CLOCK_TIME,
            SeqNo=col("number") * 3,
        ),
    )


def _merge_orders_and_trades(orders, trades):
    numbered_orders = orders.with_columns(
        trade=False, buy=col("number") * (col("side") > 0), sell=col("number") * (col("side") < 0)
    )
    messages = pl.concat([numbered_orders, trades.with_columns(trade=True, cancel=False)], how="diagonal")
    return messages.sort("time", maintain_order=True)


def to_datayes_sse_merged(orders, trades):
    kind = pl.when("trade").then(pl.lit("T")).otherwise(_encode_type("D", "A", "", ""))
    return _merge_orders_and_trades(orders, trades).select(
        BizIndex=col("number") + 9,
        Channel=1,
        SecurityID=CODE,
        TickTime=CLOCK_TIME,
        Type=kind,
        BuyOrderNO="buy",
        SellOrderNO="sell",
        Price=YUAN,
        Qty="qty",
        TradeMoney=0,
        TickBSFlag=_encode_side("B", "S"),
        LocalTime=CLOCK_TIME,
        SeqNo=col("number") * 3,
    )


def to_datayes_szse(orders):
    return orders.select(
        ChannelNo=2011,
        ApplSeqNum="number",
        MDStreamID=pl.lit("011"),
        SecurityID=CODE,
        SecurityIDSource=102,
        Price=PUBLISHED_PRICE / 10_000,
        OrderQty="qty",
        Side=_encode_side(49, 50),
        TransactTime=CLOCK_TIME,
        OrdType=_encode_type(0, 0, 49, 50),
        LocalTime=CLOCK_TIME,
        SeqNo=col("number") * 3,
    )


def to_szse_exchange(orders):
    timestamp = NUMERIC_DATE * 10**9 + NUMERIC_TIME
    fields = [
        NUMERIC_DATE,
        *[timestamp] * 4,
        2011,
        pl.lit("011"),
        col("number"),
        CODE,
        pl.lit("102 "),
        PUBLISHED_PRICE / 10_000,
    ]
    fields += [
        col("qty"),
        timestamp,
        _encode_side(1, 2),
        _encode_type("", "", "U", "2"),
        0.0,
        *[pl.lit("NULL")] * 2,
        0,
        0,
    ]
    return orders.select(**{f"field{index}": field for index, field in enumerate(fields)})


def to_mddate(orders, trades):
    common_columns = {
        "MDDate": col("date").dt.strftime("%Y.%m.%d"),
        "MDTime": CLOCK_TIME,
        "Symbol": pl.lit("模拟股份"),
    }
    return (
        orders.select(
            **common_columns,
            OrderType=_encode_type(10, 2, 0, 0),
            OrderPrice=YUAN,
            OrderQty="qty",
            OrderBSFlag=_encode_side(1, 2),
            ApplSeqNum=10**9 - col("number"),
            OrderNO="number",
            SecurityID="asset",
        ),
        trades.select(
            **common_columns,
            TradeBuyNo="buy",
            TradeSellNo="sell",
            TradePrice=YUAN,
            TradeQty="qty",
            SecurityID="asset",
        ),
    )


def to_dolphindb(orders, trades):
    return _merge_orders_and_trades(orders, trades).select(
        SecurityID="asset",
        Date=col("date").dt.strftime("%Y.%m.%d"),
        Time=CLOCK_TIME,
        SourceType=col("trade").cast(pl.Int8),
        Type=pl.when("trade").then(0).otherwise(_encode_type(10, 2, 3, 2)),
        Price=PUBLISHED_PRICE,
        Qty="qty",
        BSFlag=_encode_side(1, 2),
        BuyNo=col("buy") * (col("shanghai") | col("trade")),
        SellNo=col("sell") * (col("shanghai") | col("trade")),
        ApplSeqNum=pl.when("shanghai").then(10**9 - col("number")).otherwise("number"),
        ChannelNo=1,
    )


def to_wind(orders, trades):
    """Yield the name and bytes of each member of a day's archive."""
    key_columns = {"万得代码": "asset", "交易所代码": CODE, "自然日": NUMERIC_DATE, "时间": NUMERIC_TIME}
    tables = {
        "逐笔委托": orders.select(
            **key_columns,
            委托编号=0,
            交易所委托号="number",
            委托类型=_encode_type("D", "A", "1", "0"),
            委托代码=_encode_side("B", "S"),
            委托价格=PUBLISHED_PRICE,
            委托数量="qty",
        ),
        "逐笔成交": trades.select(
            **key_columns,
            成交编号="number",
            成交代码=pl.when("shanghai").then(None).otherwise(pl.lit("0")),
            委托代码=0,
            BS标志=_encode_side("B", "S"),
            成交价格="price",
            成交数量="qty",
            叫卖序号="sell",
            叫买序号="buy",
        ),
        "行情": trades.gather_every(5).select(
            **key_columns, 成交价="price", 申卖价1="price", 申买价1="price"
        ),
    }
    for name, table in tables.items():
        header = ",".join(table.columns).encode("gbk") + b"\r\n"
        for (asset,), rows in table.partition_by("万得代码", as_dict=True).items():
            body = rows.write_csv(include_header=False, line_terminator=",\r\n")
            yield f"{asset}/{name}.csv", header + body.encode()
