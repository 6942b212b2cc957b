"""Calls an api listener."""

import hashlib
import http.client
import json

from serving import PATIENCE, listener


def with_api(config=None, **settings):
    others = [listener(protocol) for protocol in ("work", "http")]
    return {"listeners": [listener("api", **settings), *others], **(config or {})}


def key(secret, **rights):
    return {"sha256": hashlib.sha256(secret.encode()).hexdigest(), **rights}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def request(server, method, path, body=None, headers=None):
    """The response, with its `body` already read."""
    connection = http.client.HTTPConnection(server.address("api"), timeout=PATIENCE)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


def get_json(server, path, headers=None):
    response = request(server, "GET", path, headers=headers)
    assert response.status == 200, response.body
    return json.loads(response.body)


def problem(response):
    """Its status and code."""
    assert response.headers.get_content_type() == "application/problem+json"
    details = json.loads(response.body)
    assert details["detail"] and details["status"] == response.status
    return response.status, details["code"]


def start(server, path, body=b"", headers=None):
    """Detaches a run, and gives its id."""
    response = request(server, "POST", path, body, {"Prefer": "respond-async", **(headers or {})})
    assert response.status == 202, response.body
    run = json.loads(response.body)["id"]
    assert response.headers["Location"] == f"/runs/{run}"
    return run


def output_at_end(server, run, headers=None):
    return request(server, "GET", f"/runs/{run}/output?follow", headers=headers).body


def raw(line, *headers, body=b""):
    lines = [line, "Host: localhost", *headers, *[f"Content-Length: {len(body)}"] * bool(body)]
    return "".join(f"{line}\r\n" for line in [*lines, ""]).encode() + body


def read_head(client):
    """The status, and the headers with their names in lower case."""
    status, headers = int(client.line().split()[1]), {}
    while line := client.line().rstrip():
        name, _, value = line.partition(": ")
        headers[name.lower()] = value
    return status, headers


def read_response(client):
    status, headers = read_head(client)
    return status, client.read(int(headers["content-length"]))
