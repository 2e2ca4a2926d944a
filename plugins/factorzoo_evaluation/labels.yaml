# key: [English, Chinese]. "KEY note" is shown under the table or chart KEY. "KEY brief" is a terminal header.

# Headings
overview: [Overview, 概览]
returns: [Returns, 收益分析]
ic heading: [Information coefficient, IC 分析]
turnover heading: [Turnover, 换手分析]
styles heading: [Styles and industries, 风格与行业]
sections: [From plugins, 插件内容]
coverage: [Coverage, 样本覆盖]
conventions: [Conventions, 口径说明]
definition: [The factor, 因子定义]
rules: [The rules, 评价规则]
provenance: [The data and the command, 数据与命令]

# Columns and rows
factor: [Factor, 因子]
universe: [Universe, 股票池]
horizon: [Horizon, 持有期]
rank_ic: [Rank IC, Rank IC]
rank_icir: [Rank ICIR, Rank ICIR]
rank_icir_annual: [Annualised rank ICIR, 年化 Rank ICIR]
rank_icir_annual brief: [Ann. ICIR, 年化 ICIR]
rank_icir_annual_d: [ann. ICIR, 年化 ICIR]
rank_ic_d: [rank IC, Rank IC]
rank_ic_t: [t, t 值]
rank_ic_p: [p, p 值]
rank_ic_q: [q, q 值]
rank_ic_win: [IC win rate, IC 胜率]
ic: [IC, IC]
icir_annual: [Annualised ICIR, 年化 ICIR]
stocks: [Stocks a day, 日均股票数]
days: [Days, 天数]
reason: [Note, 说明]
direction: [Direction, 方向]
portfolio: [Portfolio, 组合]
long: [Long, 多头]
short: [Short, 空头]
benchmark: [Benchmark, 基准]
long_excess: [Long excess, 多头超额（费前）]
long_excess_net: [Long excess after costs, 多头超额（费后）]
long_short: [Long-short, 多空（费前）]
long_short_net: [Long-short after costs, 多空（费后）]
long_excess_net brief: [Net long excess, 费后多头超额]
long_short_net brief: [Net long-short, 费后多空]
long_excess legend: [Excess, 超额]
long_excess_net legend: ["Excess, net", 超额（费后）]
long_short legend: [L-S, 多空]
long_short_net legend: ["L-S, net", 多空（费后）]
long_short_net_sharpe: [Long-short Sharpe after costs, 多空夏普（费后）]
long_turnover: [Long turnover (× a year), 多头年换手（倍）]
annual_return: [Annual return, 年化收益]
volatility: [Volatility, 年化波动]
sharpe: [Sharpe ratio, 夏普比率]
max_drawdown: [Max drawdown, 最大回撤]
monthly_win: [Monthly win rate, 月度胜率]
turnover: [Turnover (× a year), 年换手（倍）]
total_return: [Total return, 累计收益]
group: [Group, 分组]
excess_d: [excess, 超额]
turnover_d: [turnover, 换手率]
top_excess: [Top group's excess, 最高组超额]
bottom_excess: [Bottom group's excess, 最低组超额]
alpha: [Annual alpha, 年化 Alpha]
beta: [Beta, Beta]
top_turnover: [Top group's turnover, 最高组换手率]
bottom_turnover: [Bottom group's turnover, 最低组换手率]
autocorrelation: [Rank autocorrelation, 秩自相关]
year: [Year, 年份]
index: [Index, 指数]
industry: [Industry, 行业]
long_over_industry: [Long, 多头]
short_over_industry: [Short, 空头]
active_weight: [Active weight, 多头超配]
version: [Factor, 因子]
as it stands: [Original, 原始]
neutralised: [Neutralised, 中性化后]
period: [Period, 区间]
before: [Up to the date, 该日及之前]
after: [After, 之后]
members: [Members, 成分股]
eligible: [Tradable, 可交易]
rows: [Rows, 行数]
method: [Method, 方法]
parameters: [Parameters, 参数]
smooth: [Days of smoothing, 平滑天数]
transform: [Transform, 变换]
origin: [Values from, 数据来源]
n days: ["{n}d", "{n}日"]
group n: ["G{n}", "G{n}"]
comma: [", ", "、"]
size control: [size, 总市值]
float_size control: [tradable size, 流通市值]
industry control: [industry, 行业]

# Reasons
evaluated: [Evaluated, 纳入评价]
no bars: [Member without bars, 成分股无行情]
no true returns: [No adjusted returns, 无复权收益]
not trading: [Not trading, 当日停牌]
ST: [ST or delisting period, ST 或退市整理期]
new listing: [Within 60 days of listing, 上市未满 60 日]
no later day: [No later day to enter on, 数据末日无法建仓]
suspended at entry: [Suspended at entry, 建仓日停牌]
limit-up at entry: [Limit-up at entry, 建仓时涨停]
no factor that day: [A day without the factor, 当日因子整体缺失]
no factor value: [No factor value, 个股因子缺失]
no factor values: [No factor values, 无因子值]
too few stocks: [Too few stocks, 股票数过少]
the factor is constant: [The factor is constant, 因子为常数]
the returns are constant: [The returns are constant, 收益率无差异]
the horizon runs past the data: [The horizon runs past the data, 持有期超出数据范围]
too few days for a t-statistic: [Too few days for a t-statistic, 天数不足，无 t 值]
empty: [Empty, 空组]
total: [Total, 合计]
matched: [Matched to a price, 已匹配行情]
blank or infinite: [Blank or infinite, 空值或无穷]
unknown asset: [Asset without prices, 代码无行情]
date outside the prices: [Date outside the prices, 日期超出行情范围]
repeated: [Repeated or superseded, 重复或被更新值取代]
no price that day: [No price that day, 当日无行情]
not available: [not available, 无数据]

# Tables and charts
ic summary: [Rank IC, IC 表现]
ic summary note:
  - "The factor's own sign is kept, and every date with values is measured. The win rate counts days with the long end's
    sign. t allows for overlapping returns and slow factors; q controls false discoveries over the {test_count} tests
    of this run."
  - "按因子原始方向逐日计算；胜率为 IC 符号与多头方向一致的天数占比。t 值已考虑收益重叠与因子持续性；q 值对本次 {test_count} 次检验控制错误发现率。"
portfolios: [Portfolios, 组合表现]
portfolios note:
  - "Excess is over {benchmark}. The short leg is a measure, not a trade: most A-shares cannot be shorted.
    Turnover is one-way, and the long-short's adds both legs."
  - "超额相对于{benchmark}。多数 A 股无法做空，空头仅用于度量因子，不可实际交易。换手为单边，多空组合为两端之和。"
equal weights: [the equal-weighted universe, 股票池等权组合]
split: ["Before and after {date}", "{date} 前后对比"]
split note: [Returns are annual. A signal counts on its own date., 收益为年化值；IC 按信号日期划分。]
group means: ["Mean excess return by group, in basis points a day", 分组平均超额收益（基点/日）]
group means note: [G1 holds the lowest values., G1 为因子值最低的一组。]
group curves: ["Groups relative to the equal-weighted universe, before costs", 分组相对等权股票池净值（费前）]
group curves note: [Red is the long end., 红色为多头端。]
portfolio curves: ["Long excess and long-short, before and after costs", 多头超额与多空净值（费前、费后）]
monthly returns: ["Monthly long-short return after costs, in percent", 多空月度收益（费后，%）]
years: [By year, 分年度表现]
years note: ["Returns are those of the days held in each year, not annualised.", 收益为当年持仓期间的累计值，未年化。]
groups: [Groups, 分组表现]
groups note:
  - "Excess is the mean forward return over that of all evaluated stocks; turnover is the fraction of new names. The
    last three metrics are the group's simulated portfolio's, before costs."
  - "超额为相对全部参评股票的平均持有期收益；换手率为新进入股票的占比。后三项为该组模拟组合的费前表现。"
alphalens metrics: ["Alpha, beta and persistence", Alpha、Beta 与持续性]
alphalens metrics note:
  - "As in Alphalens, alpha and beta are those of weights proportional to the demeaned factor, long its high end
    whatever its direction."
  - "与 Alphalens 一致，Alpha 与 Beta 取自按去均值因子值加权的组合，始终做多高值一端。"
index curves: [The long group relative to the index, 多头相对指数净值]
index_excess: [Excess over the index, 相对指数的超额收益]
index_excess note:
  - "The portfolio earns dividends and a price index does not, which overstates the excess by the dividend yield."
  - "组合含分红而价格指数不含，超额收益因此高估约一个股息率。"
rank ic over time: [Rank IC over time, Rank IC 时间序列]
rank ic over time note: &moving
  - "Means of the last 20 values, where there are 120 or more."
  - "样本不少于 120 期时取 20 期移动平均。"
ic over time: [IC over time, IC 时间序列]
ic over time note: *moving
cumulative ic: [Cumulative rank IC and IC, 累计 Rank IC 与 IC]
cumulative ic note: &faint [The faint lines are the plain IC., 浅色线为普通 IC。]
ic histogram: [Days by rank IC and IC, Rank IC 与 IC 分布]
ic histogram note: *faint
monthly ic: ["Mean {n}-day rank IC by month, in percent", "{n} 日 Rank IC 月度均值（%）"]
decay: ["Rank IC by horizon, in trading days", Rank IC 衰减（持有期：交易日）]
group turnover: [Fraction of new names in the long and short groups, 多头组与空头组换手率]
group turnover note: [The faint lines are the short group., 浅色线为空头组。]
rank autocorrelation: [Rank autocorrelation, 因子秩自相关]
rank autocorrelation note: *moving
styles: [Mean daily rank correlation with the styles, 与风格因子的日均秩相关]
neutralized: ["After neutralising {against}", "{against}中性化后的表现"]
neutralized note:
  - "Each day's regression residual within the universe. Both rows cover only the stock-days that have a residual."
  - "在股票池内逐日回归取残差；两行均只含有残差的样本。"
industries: ["By industry, over {n} days", "分行业表现（持有 {n} 日）"]
industries note:
  - "Rank IC is within the industry, on days when it has five stocks or more. Long and short are what the
    universe's end groups earn in it over its mean. Active weight is its fraction of the long group minus its
    fraction of the universe."
  - "Rank IC 在行业内计算，要求当日不少于 5 只股票；多头、空头为股票池两端分组在该行业内相对行业均值的收益；多头超配为该行业在多头组的占比减去其在股票池的占比。"
member counts: [Stocks by date, 每日股票数]
stock_days: [Members' stock-days, 成分股样本（股票×日）]
stock_days note: [Each is counted under its first reason., 每个样本只计入第一个适用的原因。]
input: [Input rows, 输入数据]
comparison title: ["Comparison of {factors} factors", "{factors} 个因子对比"]
ranking: [Factor ranking, 因子排名]
ranking note:
  - "Click a heading to sort. Returns are annual. A factor that declares no direction is long its high end. The
    short leg is a measure, not a trade: most A-shares cannot be shorted."
  - "点击表头排序；收益为年化值；未声明方向的因子做多高值。多数 A 股无法做空，空头仅用于度量因子。"
discoveries:
  - "Tests run: {test_count}, one per factor, universe and horizon. With p under 5%: {significant_count}. Left after controlling false
    discoveries at 5% (q, Benjamini-Hochberg): {discovery_count}, from {factors} of the factors."
  - "共 {test_count} 次检验（因子×股票池×持有期），其中 {significant_count} 次 p 值低于 5%；将错误发现率控制在 5%（q 值，Benjamini-Hochberg）后剩 {discovery_count} 次，涉及 {factors} 个因子。"
correlation: [Correlation of the factors' ranks, 因子秩相关矩阵]
correlation note:
  - "The mean over {days} evenly spread days. Similar factors are drawn next to each other."
  - "取均匀分布的 {days} 个交易日的均值；相似因子相邻排列。"

# Subtitle
dates: ["{first} to {last}", "{first} 至 {last}"]
n groups: ["{n} groups", "{n} 分组"]
monthly: [rebalanced monthly, 月度调仓]
weekly: [rebalanced weekly, 周度调仓]
every n days: ["rebalanced every {n} trading days", "每 {n} 个交易日调仓"]
neutralised against: ["neutralised against {against}", "已做{against}中性化"]
high is long: [high is long, 做多高值]
low is long: [low is long, 做多低值]

# Warnings
simulated: [The data is simulated., 数据为模拟生成。]
truncated rows: ["These are the {shown} smallest p-values of {rows} rows.", "以上为 {rows} 行中 p 值最小的 {shown} 行。"]
undeclared direction:
  - "The factor declares no direction, so high is taken as long. It is never inferred from the results."
  - "因子未声明方向，默认做多高值；方向不会根据结果推断。"
implausible ic:
  - "A mean rank IC beyond {ic} almost always means that the factor uses future data. Check its dates."
  - "Rank IC 均值超过 {ic}，几乎总是因为用到了未来数据，请检查因子日期。"
small groups:
  - "{name} has only {stocks} stocks a day, so its groups are small and its metrics noisy."
  - "{name} 日均仅 {stocks} 只股票，分组很小，结果噪声较大。"
low coverage:
  - "The factor covers {fraction} of the tradable stocks in {name}, so its long excess also reflects which stocks it covers."
  - "因子仅覆盖 {name} 中 {fraction} 的可交易股票，多头超额中含有覆盖范围本身的影响。"
signal gap:
  - "In {name} the factor has a gap of {days} trading days, through which the portfolios keep their last holdings."
  - "因子在 {name} 中有 {days} 个交易日的空档，其间组合维持原有持仓。"
index gaps:
  - "{index} has no return on {days} of the days held in {name}. The excess leaves those days out."
  - "{name} 的持仓期内有 {days} 天缺少 {index} 的收益，超额收益不含这些日期。"
partly covered: ["The bars cover only {fraction} of {name}'s members.", "行情仅覆盖 {name} 成分股的 {fraction}。"]
no st flags: ["The bars have no ST flags, so the ST filter could not run.", 行情中没有 ST 标记，未能剔除 ST 股。]
same close:
  - "Signals are traded at their own day's close. A factor that uses that close cannot be traded so."
  - "信号按当日收盘价成交；若因子用到了当日收盘价，这在实盘中无法实现。"
alphalens contract:
  - "As in Alphalens, each signal is traded at its own date's price. If the factor was computed from that price,
    pass entry=\"next_open\" to trade on the next row."
  - "与 Alphalens 一致，信号按同一日期的价格成交；若因子由该价格算出，请传入 entry=\"next_open\" 改为下一行成交。"
universe missing: ["{name} is not shown. {error}", "未显示 {name}。{error}"]
microcap_float hint:
  - "`-u microcap_float` ranks by tradable capitalisation instead. It is a different set of stocks."
  - "可用 `-u microcap_float` 按流通市值排序，但它是另一个股票池。"
style missing: ["The style {name} is left out. {error}", "未包含风格因子 {name}。{error}"]
float size substitute:
  - "Tradable capitalisation is used for size, because total capitalisation is missing or has gaps."
  - "因总市值缺失或不全，以流通市值代替。"
no size: ["The bars have no capitalisation, so size is not neutralised.", 行情中没有市值，未做市值中性化。]
no industries: ["No industries are known on these dates, so there are no results by industry.", 该区间没有行业数据，无分行业结果。]
section failed: ["The section {name} failed: {error}", "插件内容 {name} 出错：{error}"]

# Conventions
next_open rule:
  - "A factor dated t knows day t's close. It is traded at the next day's open, and a horizon of h ends at the open h
    trading days later. A stock that is not trading then is valued at its last close."
  - "t 日因子使用 t 日收盘信息，于次日开盘成交，持有至 h 个交易日后的开盘；届时停牌的股票按最后收盘价计。"
close rule:
  - "A factor dated t is traded at day t's close, and a horizon of h ends at the close h trading days later. A stock
    that is not trading then is valued at its last close."
  - "t 日因子于 t 日收盘成交，持有至 h 个交易日后的收盘；届时停牌的股票按最后收盘价计。"
same row rule:
  - "A signal is traded at its own row's price, and a horizon of h ends h rows later, at the last price known."
  - "信号按同一行的价格成交，持有至 h 行之后，按届时最后已知价格计。"
next row rule:
  - "A signal is traded at the next row's price, and a horizon of h ends h rows after that, at the last price known."
  - "信号按下一行的价格成交，再持有 h 行，按届时最后已知价格计。"
filters rule:
  - "A stock is left out if it is ST, suspended or within 60 trading days of listing, or is suspended or limit-up at
    entry. Nothing later removes it."
  - "剔除 ST、停牌、上市未满 60 个交易日，以及建仓时停牌或涨停的股票；建仓后发生的事不会剔除任何股票。"
no filters rule:
  - "The filters are off: ST, new listings and price limits are ignored. A stock needs only a price to be traded."
  - "未启用过滤：不考虑 ST、次新股与涨跌停，有价格即可交易。"
groups rule:
  - "Groups are equal in count. Equal values share a group, and a factor with few values is grouped by value."
  - "按股票数等分；因子值相同的股票必在同一组，取值很少的因子按取值分组。"
portfolio rule:
  - "Portfolios are bought in equal weights on the first signal and on each rebalance, drift in between, and are
    valued at each close. A rebalance that finds no signal waits for the next.
    A holding that cannot be sold stays until it can, and its proceeds then complete the purchases. A delisted one
    becomes cash at its last close.
    Excess is the ratio of two curves; long-short compounds the daily difference."
  - "组合在首个信号及每次调仓时等权买入，其间权重随价格漂移，按每日收盘计值；调仓日没有信号则顺延至下一个信号。无法卖出的持仓保留至可卖出，所得随即补足应买入的股票；退市股按最后收盘价转为现金。超额净值为两条净值之比，多空净值由每日收益之差复利得到。"
cost rule: ["Each trade pays {cost} basis points in commission and slippage.", "每笔交易单边收取佣金与滑点 {cost} 个基点。"]
duty rule: [Sales also pay that day's stamp duty., 卖出另按当日税率收取印花税。]
no duty rule: ["There is no stamp duty, as the assets are not A-shares.", 标的不是 A 股，不收印花税。]
statistics rule:
  - "A year is {year} dates. ICIR is the mean IC over its deviation, annualised by the root of the number of holding
    periods in a year. t comes from the equal-weighted cosine estimator and is put on the normal scale, so it passes
    1.96 exactly when p is under 5%."
  - "一年按 {year} 期计。ICIR 为 IC 均值除以标准差，年化时乘以每年持有期数的平方根。t 值采用等权余弦（EWC）估计并换算到正态尺度，绝对值超过 1.96 即 p 值低于 5%。"
window rule:
  - "The start and end dates only choose which days are shown. A signal near the end takes its return from after it."
  - "起止日期只决定展示哪些日期，不改变任何一天的数值；临近结束日的信号仍使用其后的收益。"
data:
  - "Prices: {stocks} stocks from {first} to {last}. Made by factorzoo {version}."
  - "行情：{stocks} 只股票，{first} 至 {last}。由 factorzoo {version} 生成。"
