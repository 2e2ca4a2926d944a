import time

import factorzoo as fz


def test_quick_job_displays_nothing(capsys):
    with fz.progress("Quick", 2) as advance:
        advance(1)
    assert capsys.readouterr().err == ""


def test_slow_job_logs_its_fraction_and_silences_nested_jobs(capsys, monkeypatch):
    monkeypatch.setattr("factorzoo._utils.progress._DISPLAY_DELAY_SECONDS", 0)
    monkeypatch.setattr("factorzoo._utils.progress._LOG_INTERVAL_SECONDS", 0.01)
    output, deadline = "", time.monotonic() + 30
    with fz.progress("Outer", 4) as advance, fz.progress("Inner", 1):
        advance(1)
        while "25%" not in output and time.monotonic() < deadline:
            time.sleep(0.01)
            output += capsys.readouterr().err
    assert "Outer: 25%, about" in output
    assert "Inner" not in output
