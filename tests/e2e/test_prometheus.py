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


def test_a_real_trouble_is_a_series_that_an_alert_asks_for(used_server):
    series = re.search(
        r'^(tidepool_trouble{kind="refusing"),pool=', used_server.get("/metrics").text, re.M
    )
    assert series[1] + "}" in (SHIPPED / "alerts.yml").read_text()


def test_each_kind_of_trouble_has_an_alert_that_fires_as_the_docs_say(tmp_path):
    table = (ROOT / "service/monitoring/trouble.h").read_text()
    kinds = re.findall(r'{"(\w+)", kOf', table)
    row = r"^\| `(\w+)` \|.*\| `(Tidepool\w+)`, (?:(\d+) min|at once) \|$"
    documented = re.findall(row, (ROOT / "docs/monitoring.md").read_text(), re.M)
    assert kinds and [kind for kind, _, _ in documented] == kinds

    def case(series, values, alert, minutes):
        def firing(minute, samples):
            expression = 'count by (alertname) (ALERTS{alertstate="firing"})'
            return {"expr": expression, "eval_time": f"{minute}m", "exp_samples": samples}

        alone = [{"labels": f'{{alertname="{alert}"}}', "value": 1}]
        return {
            "interval": "1m",
            "input_series": [{"series": series, "values": values}],
            "promql_expr_test": [firing(minutes, []), firing(minutes + 1, alone)],
        }

    cases = [case('up{job="tidepool"}', "1 0+0x20", "TidepoolDown", 1)] + [
        case(f'tidepool_trouble{{kind="{kind}"}}', "_ 1+0x20", alert, int(minutes or 0))
        for kind, alert, minutes in documented
    ]
    file = tmp_path / "cases.json"
    file.write_text(json.dumps({"rule_files": [str(SHIPPED / "alerts.yml")], "tests": cases}))
    promtool("test", "rules", file)
