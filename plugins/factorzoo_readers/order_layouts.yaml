# Order layouts. The last layout whose columns a file has reads it, so the most general is first.
layouts:
  plain_orders:
    use: order_table
    about: The standard fields. Complete and in order of arrival, so it is neither sorted nor restored.
    with:
      columns: {date: [date, trade_date], asset: [asset, symbol, code], time: time, side: side, price: price, qty: qty}

  wind_orders:
    use: order_table
    about: Wind (万得) 逐笔委托.csv and 逐笔成交.csv. Not checked on a real file.
    with:
      columns: {date: 自然日, asset: 万得代码, time: 时间, side: 委托代码, price: 委托价格, qty: 委托数量, number: 交易所委托号}
      sides: {buy: B, sell: S}
      rows:
        status: [{委托代码: [I, O, J, C]}, {委托类型: [S, ""]}]
        cancel: {委托类型: D}
        market: {委托类型: [1, U]}
        order: {委托类型: [0, 2, A]}
      price_scale: 10000
      trades:
        columns: {date: 自然日, asset: 万得代码, time: 时间, price: 成交价格, qty: 成交数量, buy_number: 叫买序号, sell_number: 叫卖序号}
        rows: {cancel: {成交代码: C}}

  datayes_sse:
    use: order_table
    about: Datayes (通联) Shanghai to 2023-12, mdl_4_19_0.csv with Transaction.csv. Checked on a real day.
    with:
      columns: {asset: SecurityID, time: OrderTime, side: OrderBSFlag, price: OrderPrice, qty: Balance, number: OrderNO}
      sides: {buy: B, sell: S}
      rows: {cancel: {OrderType: D}, order: {OrderType: A}}
      exchange: SH
      trades:
        columns: {asset: SecurityID, time: TradTime, price: TradPrice, qty: TradVolume, buy_number: TradeBuyNo, sell_number: TradeSellNo}

  datayes_sse_merged:
    use: order_table
    about: Datayes (通联) Shanghai since 2023-12, mdl_4_24_0.csv. Not checked on a real file.
    with:
      columns: {asset: SecurityID, time: TickTime, side: TickBSFlag, price: Price, qty: Qty, buy_number: BuyOrderNO, sell_number: SellOrderNO}
      sides: {buy: B, sell: S}
      rows: {status: {Type: S}, cancel: {Type: D}, trade: {Type: T}, order: {Type: A}}
      exchange: SH

  datayes_szse:
    use: order_table
    about: Datayes (通联) Shenzhen, mdl_6_33_0.csv. Not checked on a real file.
    with:
      columns: {asset: SecurityID, time: TransactTime, side: Side, price: Price, qty: OrderQty, number: ApplSeqNum}
      sides: {buy: 49, sell: 50}
      rows: {market: {OrdType: [49, 85]}, order: {OrdType: 50}}
      exchange: SZ

  szse_exchange:
    use: order_table
    about: The Shenzhen exchange's am_ and pm_hq_order_spot.txt. Checked on a few edited rows only.
    with:
      filename: "*hq_order_spot*"
      names: [date, OrigTime, SendTime, recvtime, dbtime, ChannelNo, MDStreamID, number, asset, SecurityIDSource,
              price, qty, time, side, OrderType, extra1, extra2, extra3, extra4, extra5]
      sides: {buy: 1, sell: 2}
      rows: {market: {OrderType: [1, U]}, order: {OrderType: 2}}
      exchange: SZ

  mddate:
    use: order_table
    about: Shanghai orders and trades with MDDate and MDTime columns. Checked on five real stock-days.
    with:
      columns: {date: MDDate, asset: SecurityID, time: MDTime, side: OrderBSFlag, price: OrderPrice, qty: OrderQty, number: OrderNO}
      sides: {buy: 1, sell: 2}
      rows: {status: {OrderType: 11}, cancel: {OrderType: 10}, order: {OrderType: 2}}
      trades:
        columns: {date: MDDate, asset: SecurityID, time: MDTime, price: TradePrice, qty: TradeQty, buy_number: TradeBuyNo, sell_number: TradeSellNo}

  dolphindb:
    use: order_table
    about: DolphinDB's merged orders and trades. Checked on real rows of both exchanges.
    with:
      columns: {date: Date, asset: SecurityID, time: Time, side: BSFlag, price: Price, qty: Qty, number: ApplSeqNum, buy_number: BuyNo, sell_number: SellNo}
      sides: {buy: 1, sell: 2}
      rows:
        status: {SourceType: 0, Type: 11}
        cancel: [{SourceType: 0, Type: 10}, {SourceType: 1, Type: 1}]
        trade: {SourceType: 1}
        market: {SourceType: 0, Type: [1, 3]}
        order: {SourceType: 0, Type: 2}
      price_scale: 10000
