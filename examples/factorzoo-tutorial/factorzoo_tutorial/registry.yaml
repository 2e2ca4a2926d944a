factors:
  overnight_60: {use: overnight, with: {window: 60}}
universes:
  liquid: {use: most_traded, with: {share: 0.5}}
models:
  ic_weighted: {use: ic_weighted, tags: [tutorial]}
evaluators:
  size_neutral: {use: neutralized, with: {against: [size]}}
