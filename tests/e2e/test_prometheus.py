"""The metrics and the shipped Prometheus files, against the real Prometheus."""

import json
import re
import shutil
import subprocess
import urllib.parse
import urllib.request

import pytest
from serving import ROOT, fixed_pool, free_port, wait_until

SHIPPED = ROOT / "installer/prometheus"
ODD_NAME = 'grüße "a\\b" {c}'


def promtool(*arguments, stdin=""):
    result = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def used_server(serve):
    """Has served three requests and refused one, in a pool with an awkward name."""
    pools = {ODD_NAME: fixed_pool(1, max_queue=1)}
    server = serve({"pools": pools, "routes": {"SLEEP": ODD_NAME}})
    client = server.connect()
    assert [client.ask("SLEEP 30") for _ in range(3)] == ["OK 30"] * 3
    assert client.ask("ECHO client-text") == "OK client-text"
    assert client.ask("client-text").startswith("ERR unknown_command")
    for waiting in 0, 1:
        client.send("SLEEP 100000")
        server.wait_for_pool(ODD_NAME, busy=1, queued=waiting)
    assert server.ask("SLEEP 1").startswith("ERR busy")
    return server


def test_promtool_accepts_the_metrics(used_server):
    metrics = used_server.get("/metrics").text
    promtool("check", "metrics", stdin=metrics)
    assert "client-text" not in metrics.lower()


def test_the_docs_list_every_metric_and_the_alerts_use_no_other(server):
    offered = set(re.findall(r"^# TYPE (\w+)", server.get("/metrics").text, re.MULTILINE))
    documented = re.findall(r"`(tidepool_\w+)", (ROOT / "docs/monitoring.md").read_text())
    assert set(documented) == offered
    used = re.findall(r"tidepool_\w+", (SHIPPED / "alerts.yml").read_text())
    assert {re.sub("_(bucket|count)$", "", name) for name in used} <= offered


def test_prometheus_scrapes_it_with_the_shipped_files(used_server, spawn, tmp_path):
    config = shutil.copytree(SHIPPED, tmp_path / "prometheus") / "prometheus.yml"
    text = config.read_text().replace("localhost:7009", used_server.address("http"))
    config.write_text(text.replace("15s", "1s"))
    address = f"127.0.0.1:{free_port()}"
    options = {"config.file": config, "storage.tsdb.path": tmp_path, "web.listen-address": address}
    spawn(["prometheus", *(f"--{name}={value}" for name, value in options.items())])
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def values(query):
        url = f"http://{address}/api/v1/query?query={urllib.parse.quote(query)}"
        try:
            with direct.open(url) as response:
                return [float(row["value"][1]) for row in json.load(response)["data"]["result"]]
        except OSError:  # It is still starting.
            return []

    assert wait_until(lambda: values('up{job="tidepool"}'), "the first scrape", 60) == [1]
    pool = "pool=" + json.dumps(ODD_NAME, ensure_ascii=False)
    assert values(f'tidepool_pool_requests_total{{{pool},outcome="ok"}}') == [3]
    assert values(f'tidepool_pool_requests_total{{{pool},outcome="busy"}}') == [1]
    assert values(f"tidepool_pool_backlog{{{pool}}}") == [1]
    [median] = values(f"histogram_quantile(0.5, tidepool_pool_run_seconds_bucket{{{pool}}})")
    assert median > 0.025


def test_promtool_accepts_the_shipped_files():
    promtool("check", "rules", SHIPPED / "alerts.yml")
    promtool("check", "config", SHIPPED / "prometheus.yml")


# Twenty minutes of a healthy server, as "start+step x minutes".
HEALTHY = {
    'up{job="tidepool"}': "1+0x20",
    "tidepool_pool_backlog": "5+0x20",
    "tidepool_pool_run_seconds_count": "0+1000x20",
    'tidepool_pool_requests_total{outcome="ok"}': "0+1000x20",
    'tidepool_pool_requests_total{outcome="busy"}': "0+1x20",
    'tidepool_pool_wait_seconds_bucket{le="1"}': "0+1000x20",
    'tidepool_pool_wait_seconds_bucket{le="5"}': "0+1000x20",
    'tidepool_pool_wait_seconds_bucket{le="+Inf"}': "0+1000x20",
    "tidepool_config_in_force": "1+0x20",
    "tidepool_run_store_failing": "0+0x20",
    "tidepool_certificate_time_left_seconds": "1300000-60x20",
    "tidepool_log_lines_dropped_total": "7+0x20",
}
FAULTS = {
    "TidepoolDown": {'up{job="tidepool"}': "0+0x20"},
    "TidepoolStalled": {"tidepool_pool_run_seconds_count": "9+0x20"},
    "TidepoolRefusing": {'tidepool_pool_requests_total{outcome="busy"}': "0+50x20"},
    "TidepoolLongWaits": {'tidepool_pool_wait_seconds_bucket{le="1"}': "0+900x20"},
    "TidepoolConfigRefused": {"tidepool_config_in_force": "0+0x20"},
    "TidepoolCannotStoreRuns": {"tidepool_run_store_failing": "1+0x20"},
    "TidepoolCertificateExpiring": {"tidepool_certificate_time_left_seconds": "1200000-60x20"},
    "TidepoolLosingLogLines": {"tidepool_log_lines_dropped_total": "0+1x20"},
}


@pytest.mark.parametrize("alert", re.findall(r"alert: (\w+)", (SHIPPED / "alerts.yml").read_text()))
def test_each_alert_fires_alone_on_its_fault(alert, tmp_path):
    series = HEALTHY | FAULTS[alert]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "20m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}],
    }
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [firing],
    }
    file = tmp_path / "case.json"
    file.write_text(json.dumps({"rule_files": [str(SHIPPED / "alerts.yml")], "tests": [case]}))
    promtool("test", "rules", file)
