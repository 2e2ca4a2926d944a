"""The training report's tables and page."""

import pickle

import numpy as np
import pandas as pd
import pytest

from tests.training.harness import create_market_data


def test_summary_matches_statistics_of_daily_ic(harness):
    report = harness.train_model(create_market_data(100, 20, lambda x: x[0]), end_row=59)
    daily_ic = report.out_of_sample_metrics["rank_ic"].dropna()
    expected = {
        "days": 38,
        "rank_ic": daily_ic.mean(),
        "rank_icir": daily_ic.mean() / daily_ic.std(ddof=0),
        "positive days": (daily_ic > 0).mean(),
    }
    assert report.summary.loc["out of sample"].to_dict() == pytest.approx(expected)


def test_report_saves_page_and_tables_and_can_be_pickled(harness, tmp_path):
    report = harness.train_model(create_market_data(70, 10), end_row=59)
    page_path = report.save(tmp_path / "report")
    names = {path.name for path in page_path.parent.iterdir()}
    assert names == {"index.html", "summary.csv", "fits.csv", "importance.csv"}
    assert report.path.is_file()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(report)).fits, report.fits)


@pytest.mark.parametrize("model", ["ridge", "svm"])
def test_report_has_no_out_of_sample_metrics_when_trained_to_last_day(harness, model):
    report = harness.train_model(create_market_data(70, 10), model, end_row=69)
    metrics = report.summary.loc["out of sample"]
    assert metrics["days"] == 0
    assert np.isnan(metrics.drop("days")).all()
    assert "no values until later days are imported" in repr(report)
