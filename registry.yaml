# The catalogue: every built-in factor, universe and model. Plugins supply the methods (`use`); this
# file names instances of them. Add your own in the workspace's registry.yaml: see docs/research/registry.md.

factors:
  # Order-flow memory (订单流长期记忆性)
  lms: &orderflow
    use: acf
    with: {statistic: intercept}
    smooth: 20
    direction: 1
    tags: [orderflow]
  lms_slope: {<<: *orderflow, with: {statistic: slope}, direction: -1}
  acf_{moment}:
    <<: *orderflow
    each: {moment: [mean, std, skew, kurt]}
    with: {statistic: "{moment}"}
  "{name}_{sample}":
    <<: *orderflow
    each:
      name: &acf_statistics {lms: intercept, acf_skew: skew, acf_kurt: kurt}
      sample: [small, large, near, far, open, hour1, hour2, hour3, hour4, close, last30]
    with: {statistic: "{name}", sample: "{sample}"}
  "{name}_{sequence}":
    <<: *orderflow
    each: {name: *acf_statistics, sequence: [qty, price]}
    with: {statistic: "{name}", sequence: "{sequence}"}
  memo:
    <<: *orderflow
    use: weighted_blend
    with: {weights: {acf_skew_last30: 0.5, acf_kurt_last30: 0.5}}
    about: MEMO (长期记忆), the shape of the order-side autocorrelation in the last half hour.
  ost: {<<: *orderflow, use: spectrum_kurtosis, with: {sample: small}}
  ost_all: {<<: *orderflow, use: spectrum_kurtosis, with: {}}
  ost_wavelet: {<<: *orderflow, use: wavelet_kurtosis, with: {sample: small}}
  strong_wave_{percent}:
    <<: *orderflow
    each: {percent: [1, 5, 10]}
    use: strong_wave
    with: {percent: "{percent}"}
  island_{statistic}:
    <<: *orderflow
    each: {statistic: [mean, std, skew, kurt, max]}
    use: island
    with: {statistic: "{statistic}"}
  island_{statistic}_{side}:
    <<: *orderflow
    each: {statistic: [mean, std], side: [buy, sell, gap]}
    use: island
    with: {statistic: "{statistic}", side: "{side}"}

  # Technical indicators (技术指标) and their +1/-1 rules
  ma: {use: ma, with: {window: 10}, tags: [technical]}
  k: {use: kdj, with: {line: k}, tags: [technical]}
  d: {use: kdj, with: {line: d}, tags: [technical]}
  wr: {use: wr, with: {window: 10}, tags: [technical]}
  macd: {use: macd, with: {line: dif}, tags: [technical]}
  rsi: {use: rsi, with: {window: 14}, tags: [technical]}
  cci: {use: cci, with: {window: 14}, tags: [technical]}
  ma_rule: &rule {use: ma, with: {rule: true}, direction: 1, tags: [technical]}
  "{line}_rule":
    <<: *rule
    each: {line: [k, d]}
    use: kdj
    with: {line: "{line}", rule: true}
  wr_rule: {<<: *rule, use: wr}
  macd_rule: {<<: *rule, use: macd}
  rsi_rule: {<<: *rule, use: rsi, with: {rule: true, oversold: 30, overbought: 70}}
  cci_rule: {<<: *rule, use: cci, with: {rule: true, oversold: -100, overbought: 100}}

  # The other lines that a terminal draws
  j: {use: kdj, with: {line: j}, tags: [terminal]}
  macd_{line}:
    each: {line: [dea, bar]}
    use: macd
    with: {line: "{line}"}
    tags: [terminal]

  # Lin and Kang's own table, where it differs from the terminals
  "{line}_paper{form}":
    each: {line: [k, d], form: &forms {"": false, _rule: true}}
    use: kdj
    with: {line: "{line}", window: 10, k_window: 1, d_window: 10, average: simple, rule: "{form}"}
    tags: [paper]
  macd_paper: {use: macd, with: {line: dea}, tags: [paper]}
  macd_paper_rule: {use: macd, with: {line: dea, rule: true}, tags: [paper]}
  rsi_paper{form}:
    each: {form: *forms}
    use: rsi
    with: {average: simple, rule: "{form}"}
    tags: [paper]

  # Styles (风格因子)
  size: {use: log_field, with: {field: total_cap}, tags: [style]}
  float_size: {use: log_field, with: {field: float_cap}, tags: [style]}
  price: {use: log_field, with: {field: raw_close}, tags: [style]}
  liquidity: {use: liquidity, with: {window: 20}, tags: [style]}
  reversal: {use: past_return, with: {window: 20}, direction: -1, tags: [style]}
  momentum: {use: past_return, with: {window: 240, skip: 20}, tags: [style]}
  volatility: {use: volatility, with: {window: 20}, tags: [style]}
  beta: {use: beta, with: {window: 120}, tags: [style]}

universes:
  all: {use: every_stock}
  "{index}":
    each: {index: [hs300, csi500, csi1000, sse50]}
    use: index_members
    with: {name: "{index}"}
  microcap: {use: smallest, with: {by: total_cap, count: 400}}
  microcap_float: {use: smallest, with: {by: float_cap, count: 400}}

models:
  equal_weight: {use: equal_weight}
  ridge: {use: ridge}
  lightgbm: {use: lightgbm}
  xgboost: {use: xgboost, with: {depth: 5}}
  lstm: {use: lstm, with: {history: 20, ic_weight: 0}}
  lstm_ic: {use: lstm, with: {history: 20, ic_weight: 1}}
  attention_lstm: {use: lstm_classifier, with: {attention: true}}
  lstm_classifier: {use: lstm_classifier, with: {attention: false}}
  svm: {use: svm}
