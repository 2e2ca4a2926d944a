# Written by screen.py: the formulas that pass factorzoo's checks.
factors:
  alpha101_{adjusted}:
    use: formula
    with: {family: alpha101, formula: "{adjusted}", volume: adjusted}
    tags: [formulas, alpha101]
    each:
      adjusted: [
        "002", "006", "007", "014", "019", "021", "026", "030", "033", "035", "038", "043", "053", "054",
        "056", "072", "085", "099"
      ]
  alpha101_{shares}:
    use: formula
    with: {family: alpha101, formula: "{shares}", volume: shares}
    tags: [formulas, alpha101]
    each:
      shares: [
        "044", "055", "060"
      ]
  alpha158_{adjusted}:
    use: formula
    with: {family: alpha158, formula: "{adjusted}", volume: adjusted}
    tags: [formulas, alpha158]
    each:
      adjusted: [
        "kmid", "klen", "kmid2", "kup", "kup2", "klow", "klow2", "ksft", "ksft2", "open0", "high0", "low0",
        "vwap0", "roc5", "roc10", "roc20", "roc30", "roc60", "ma5", "ma10", "ma20", "ma30", "ma60", "std5",
        "std10", "std20", "std30", "std60", "beta5", "beta10", "beta20", "beta30", "beta60", "rsqr5",
        "rsqr10", "rsqr20", "rsqr30", "rsqr60", "resi5", "resi10", "resi20", "resi30", "resi60", "max5",
        "max10", "max20", "max30", "max60", "min5", "min10", "min20", "min30", "min60", "qtlu5", "qtlu10",
        "qtlu20", "qtlu30", "qtlu60", "qtld5", "qtld10", "qtld20", "qtld30", "qtld60", "rank5", "rank10",
        "rank20", "rank30", "rank60", "rsv5", "rsv10", "rsv20", "rsv30", "rsv60", "imax5", "imax10", "imax20",
        "imax30", "imax60", "imin5", "imin10", "imin20", "imin30", "imin60", "imxd5", "imxd10", "imxd20",
        "imxd30", "imxd60", "cord5", "cord10", "cord20", "cord30", "cord60", "cntp5", "cntp10", "cntp20",
        "cntp30", "cntp60", "cntn5", "cntn10", "cntn20", "cntn30", "cntn60", "cntd5", "cntd10", "cntd20",
        "cntd30", "cntd60", "sump5", "sump10", "sump20", "sump30", "sump60", "sumn5", "sumn10", "sumn20",
        "sumn30", "sumn60", "sumd5", "sumd10", "sumd20", "sumd30", "sumd60", "vma5", "vma10", "vma20",
        "vma30", "vma60", "vstd5", "vstd10", "vstd20", "vstd30", "vstd60", "wvma5", "wvma10", "wvma20",
        "wvma30", "wvma60", "vsump5", "vsump10", "vsump20", "vsump30", "vsump60", "vsumn5", "vsumn10",
        "vsumn20", "vsumn30", "vsumn60", "vsumd5", "vsumd10", "vsumd20", "vsumd30", "vsumd60"
      ]
  alpha158_{shares}:
    use: formula
    with: {family: alpha158, formula: "{shares}", volume: shares}
    tags: [formulas, alpha158]
    each:
      shares: [
        "corr5", "corr10", "corr20", "corr30", "corr60"
      ]
  alpha191_{adjusted}:
    use: formula
    with: {family: alpha191, formula: "{adjusted}", volume: adjusted}
    tags: [formulas, alpha191]
    each:
      adjusted: [
        "001", "002", "004", "005", "006", "015", "018", "019", "020", "022", "023", "027", "028", "031",
        "034", "040", "044", "046", "047", "048", "049", "050", "051", "052", "053", "057", "058", "063",
        "065", "066", "067", "069", "070", "071", "072", "073", "075", "076", "078", "079", "080", "082",
        "085", "088", "095", "096", "102", "103", "109", "110", "112", "115", "117", "118", "123", "127",
        "128", "132", "133", "135", "136", "139", "143", "144", "145", "146", "149", "150", "152", "158",
        "159", "162", "166", "168", "171", "172", "177", "181", "182", "185", "186", "188", "190"
      ]
  alpha191_{shares}:
    use: formula
    with: {family: alpha191, formula: "{shares}", volume: shares}
    tags: [formulas, alpha191]
    each:
      shares: [
        "011", "029", "043", "060", "062", "081", "084", "094", "097", "100", "111", "134", "155", "176",
        "178", "180"
      ]
