"""The API through a SOCKS proxy, through a proxy that is set up wrongly, and behind a redirect."""

import select
import socket
import threading
from contextlib import contextmanager
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from inspector.summary.llm import job
from tests.support.fake_api import FakeApi


@contextmanager
def serving(handle):
    """Calls `handle` with each connection to a port on loopback, and yields that port's address."""

    class Handler(BaseRequestHandler):
        def handle(self):
            handle(self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def relay(one, other):
    while ready := select.select([one, other], [], [], 30)[0]:
        if not (data := ready[0].recv(65_536)):
            return
        (other if ready[0] is one else one).sendall(data)


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr(job, "RETRY_WAITS", ())
    with FakeApi() as api:
        for name, value in api.env.items():
            monkeypatch.setenv(name, value)
        yield api


@pytest.fixture
def summarise(cli, source):
    return lambda: cli("compact", source, "--all", "--summarizer", "api", "--dry-run")


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_summary_goes_through_a_socks_proxy(api, summarise, monkeypatch, scheme):
    asked_for = []

    def socks_5(client):
        client.recv(64)
        client.sendall(b"\x05\x00")  # No login is needed.
        asked_for.append(int.from_bytes(client.recv(512)[-2:]))
        with socket.create_connection(api.server_address) as server:
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))  # It is connected.
            relay(client, server)

    with serving(socks_5) as address:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{address}")
        outcome = summarise()
    assert (outcome.code, "MODEL-1" in outcome.out, asked_for) == (0, True, [api.server_port])


@pytest.mark.parametrize(
    ("scheme", "answer", "cause"),
    [
        ("socks5", b"HTTP/1.1 400 Bad Request\r\n\r\n", "check the network and the proxy"),
        ("socks5", b"", "check the network and the proxy"),
        ("socks5", b"\x05\xff", "check the network and the proxy"),
        ("socks4", b"", "socks5 or socks5h"),
        ("socks", b"", "socks5 or socks5h"),
    ],
)
def test_a_proxy_that_does_not_work_is_named_without_its_login(api, summarise, monkeypatch, scheme, answer, cause):
    with serving(lambda client: client.recv(64) and client.sendall(answer)) as address:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter2@{address}")
        outcome = summarise()
    assert (outcome.code, api.requests, "hunter2" in outcome.err) == (1, [], False)
    assert cause in outcome.err.splitlines()[-1]


def test_the_text_does_not_follow_a_redirect_to_another_server(api, summarise, monkeypatch):
    def redirect(client):
        client.recv(65_536)
        client.sendall(f"HTTP/1.1 307 Moved\r\nlocation: {api.url}/v1/messages\r\ncontent-length: 0\r\n\r\n".encode())
        while client.recv(65_536):
            pass

    with serving(redirect) as address:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://{address}")
        outcome = summarise()
    assert (outcome.code, api.requests) == (1, [])
    assert f"redirects to {api.url}" in outcome.err
