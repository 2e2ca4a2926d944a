# Layouts of bars and members. If several recognize a file, the last one reads it.
layouts:
  plain_bars:
    use: bar_table
    about: "The standard fields in shares, yuan and fractions. Also side files, stock lists and user-defined fields."
    with:
      requires: [date|trade_date|datetime close, asset|code|symbol|ticker|instrument|ts_code|order_book_id|代码|股票代码|证券代码]
      columns:
        date: &date [date, trade_date, datetime, updateDate, 日期, 交易日期]
        asset: &asset [asset, ts_code, code, symbol, ticker, instrument, order_book_id, 代码, 股票代码, 证券代码]
        open: open
        high: high
        low: low
        close: close
        prev_close: [prev_close, pre_close, preclose]
        limit_up: limit_up
        limit_down: limit_down
        volume: volume
        amount: amount
        turnover: turnover
        adj_factor: adj_factor
        adj_close: adj_close
        total_cap: total_cap
        float_cap: float_cap
        is_st: is_st
        suspended: suspended
        industry: [industry, 行业, 所属行业]
        listed: [listed, list_date, listing_date, ipoDate, timeToMarket, 上市日期]
      ignore: [symbol, outDate, delist_date, type, status, industryClassification]
      one_base: true
  yahoo:
    use: bar_table
    about: Yahoo Finance. Its closes are raw only until a split.
    with:
      requires: [date close adj_close !asset !amount]
      columns: {date: Date, asset: *asset, open: Open, high: High, low: Low, close: Close, adj_close: Adj Close, volume: Volume}
  qlib_table:
    use: bar_table
    about: Qlib's fields as a table. The volume is omitted, because dumps differ in whether it is adjusted.
    with:
      requires: [symbol|instrument close factor change]
      columns: {date: *date, asset: *asset, open: open, high: high, low: low, close: close, divisor: factor}
      others: false
  baostock:
    use: bar_table
    about: Baostock (证券宝) daily bars.
    with:
      requires: [date adjustflag|tradestatus|turn|isST, date code preclose]
      columns: {date: date, asset: *asset, open: open, high: high, low: low, close: close, prev_close: preclose,
        volume: volume, amount: amount, turnover: turn, suspended: tradestatus, is_st: isST, prices: adjustflag}
      units: {turnover: 0.01}
      flags: {suspended: [0]}
      stated: {"1": proportional, "2": proportional, "3": raw}
      ignore: [pctChg, pct_chg, foreAdjustFactor, backAdjustFactor]
  tushare:
    use: bar_table
    about: Tushare's daily, pro_bar, adj_factor and stk_limit. Adjusted and raw files have the same header.
    with:
      requires: [trade_date vol|pre_close|pct_chg|up_limit, ts_code trade_date, trade_date adj_factor !asset]
      columns: {date: trade_date, asset: *asset, open: open, high: high, low: low, close: close,
        prev_close: pre_close, volume: vol, amount: amount, adj_factor: adj_factor, limit_up: up_limit,
        limit_down: down_limit, turnover: turnover_rate, total_cap: total_mv, float_cap: circ_mv}
      units: {volume: 100, amount: 1000, turnover: 0.01, total_cap: 10000, float_cap: 10000}
      prices: raw or proportional
      ignore: [change, pct_chg]
      one_base: true
  tushare_basic:
    use: bar_table
    about: Tushare's daily_basic, daily or monthly.
    with:
      requires: [trade_date total_mv|circ_mv|turnover_rate !open !pre_close !vol]
      columns: {date: trade_date, asset: *asset, turnover: turnover_rate, total_cap: total_mv, float_cap: circ_mv}
      units: {turnover: 0.01, total_cap: 10000, float_cap: 10000}
      ignore: [close]
  joinquant:
    use: bar_table
    about: JoinQuant (聚宽) get_price, with its factor.
    with:
      requires: [close money|paused|high_limit factor]
      columns: &joinquant {date: [date, time, "", "Unnamed: 0"], asset: *asset, open: open, high: high, low: low, close: close,
        prev_close: pre_close, volume: volume, amount: money, limit_up: high_limit, limit_down: low_limit,
        suspended: paused, divisor: factor}
      ignore: [avg]
  joinquant_without_factor:
    use: bar_table
    about: JoinQuant without its factor. The adjustment type cannot be inferred, so pass --prices.
    with: {requires: [close money|paused|high_limit !factor], columns: *joinquant, ignore: [avg], prices: unknown}
  akshare:
    use: bar_table
    about: AKShare's stock_zh_a_hist, from 东方财富. Its adjustment is additive.
    with:
      requires: [日期 收盘 振幅|涨跌幅|涨跌额|换手率]
      columns: {date: 日期, asset: *asset, open: 开盘, high: 最高, low: 最低, close: 收盘, volume: 成交量, amount: 成交额, turnover: 换手率}
      units: {volume: 100, turnover: 0.01}
      prices: raw or additive
      ignore: [振幅, 涨跌幅, 涨跌额]
  tdx:
    use: bar_table
    about: 通达信 exports, of data or of a chart. Its adjustment is additive.
    with:
      requires: [日期|时间 开盘 收盘 成交量 !振幅 !涨跌幅 !涨跌额 !换手率]
      columns: {date: [日期, 时间], asset: *asset, open: 开盘, high: 最高, low: 最低, close: 收盘, volume: 成交量, amount: 成交额}
      prices: raw or additive
      stated: {不复权: raw, 前复权: additive, 后复权: additive}
      others: false
  tonghuashun:
    use: bar_table
    about: 同花顺's Table.xls, which has no code. 总手 is in shares.
    with:
      requires: [时间 收盘 总手]
      columns: {date: 时间, asset: *asset, open: 开盘, high: 最高, low: 最低, close: 收盘, volume: 总手, amount: 金额, turnover: 换手%}
      units: {turnover: 0.01}
      prices: raw or additive
      others: false
  netease:
    use: bar_table
    about: NetEase (网易财经) history.
    with:
      requires: [日期 收盘价 前收盘]
      columns: {date: 日期, asset: *asset, open: 开盘价, high: 最高价, low: 最低价, close: 收盘价, prev_close: 前收盘,
        volume: 成交量, amount: 成交金额, turnover: 换手率, total_cap: 总市值, float_cap: 流通市值}
      units: {turnover: 0.01}
      prices: raw
      ignore: [涨跌额, 涨跌幅]
  wind_bars:
    use: bar_table
    about: Wind (万得) terminal exports, proportionally adjusted or raw.
    with:
      requires: [日期 收盘价(元)]
      columns: {date: 日期, asset: *asset, open: 开盘价(元), high: 最高价(元), low: 最低价(元), close: 收盘价(元),
        change: 涨跌幅, volume: [成交量, 成交量(股)], amount: 成交额(百万)}
      units: {amount: 1000000}
      prices: raw or proportional
  csmar:
    use: bar_table
    about: CSMAR (国泰安) TRD_Dalyr.
    with:
      requires: [Stkcd Trddt]
      columns: {date: Trddt, asset: Stkcd, open: Opnprc, high: Hiprc, low: Loprc, close: Clsprc, volume: Dnshrtrd,
        amount: Dnvaltrd, float_cap: Dsmvosd, total_cap: Dsmvtll, adj_close: Adjprcwd, change: Dretwd, is_st: Trdsta}
      units: {float_cap: 1000, total_cap: 1000}
      flags: {is_st: [2, 3, 5, 6, 8, 9, 11, 12, 14, 15]}
      prices: raw
      ignore: [Dretnd, Adjprcnd, Markettype, Capchgdt]
      one_base: true
  qlib_bars: {use: qlib_folder}

  qlib_members:
    use: member_table
    about: Qlib's instruments files, without a header. Both ends are inclusive.
    with: {names: [asset, start, end], columns: {asset: asset, start: start, end: end}, recognised: true}
  plain_members:
    use: member_table
    about: "The standard fields: asset, start and end, both inclusive; or date and asset; or only asset, with --date."
    with:
      requires: [asset|code|symbol|ticker|instrument|ts_code|代码|股票代码|证券代码 !close]
      columns: {asset: *asset, start: [start, start_date], end: [end, end_date], date: *date}
  opt_in_out:
    use: member_table
    about: Opt-in and opt-out dates. The opt-out day is the first day outside the index.
    with: {columns: {asset: *asset, start: [opt-in, opt_in], end: [opt-out, opt_out]}, end_excluded: true}
  tushare_weights:
    use: member_table
    about: Tushare's index_weight.
    with: {requires: [con_code trade_date|datetime|date], columns: {asset: con_code, date: *date, index: index_code}}
  csindex:
    use: member_table
    about: 中证指数's constituent workbook (样本列表), which contains one date.
    with:
      columns: {asset: [成份券代码Constituent Code, 成分券代码Constituent Code], date: 日期Date, index: [指数代码 Index Code, 指数代码Index Code]}
