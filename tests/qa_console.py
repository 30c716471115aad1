"""The console: its guards, its API, and its pages in a real browser."""

import io
import json
import re
import shutil
import socket
import ssl
import subprocess
import threading
import urllib.request
import zipfile
from contextlib import ExitStack, contextmanager

import pytest

from gnuradio.rff.console import server
from gnuradio.rff.console.app import make_app
from gnuradio.rff.service import site_enrolment
from gnuradio.rff.state import accounts
from gnuradio.rff.state.actions import Deed
from gnuradio.rff.state.database import opened
from helpers import MONITOR, PATIENCE_S, RFF, monitor, needs, needs_namespaces, rff, running, stop

PASSWORD = "correct horse"
TAG = "<img src=x onerror=alert(1)>{{7*7}}"
PAGES = ["/", "/incidents", "/devices", "/network", "/band", "/enrolment", "/maintenance"]
PAGES += ["/report"]


def add_users(state):
    with opened(state, create=True) as database:
        for role in accounts.ROLES:
            accounts.set_user(database, role, role, PASSWORD, Deed("test"))


@pytest.fixture(scope="module")
def attacked(plant, tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    model = shutil.copy(plant / "site.onnx", state)
    (state / "list.csv").write_text(f"Tag,Nickname\n{TAG},0x0005\nTT-204,0x0006\n")
    rff("devices", "import", model, state / "list.csv")
    monitor(plant / "attack", "--state", state)
    add_users(state)
    return state


@pytest.fixture
def state(attacked, tmp_path):
    return shutil.copytree(attacked, tmp_path / "state")


def logged_in(state, role):
    client = make_app(state).test_client()
    assert client.post("/login", data={"name": role, "password": PASSWORD}).status_code == 303
    return client, re.search(r'name="csrf" value="(\w+)"', client.get("/").text)[1]


def incident_of(state):
    return json.loads(rff("incidents", "list", "--json", "--state", state))[0]


def test_nothing_is_served_without_a_login(state):
    app, incident = make_app(state), incident_of(state)["id"]
    rules = [r for r in app.url_map.iter_rules() if not re.match("/(static|plotly|login)", r.rule)]
    assert len(rules) > 25
    for rule in rules:
        path = re.sub("<[^>]+>", incident, rule.rule)
        for method in rule.methods & {"GET", "POST"}:
            response = app.test_client().open(path, method=method)
            assert response.status_code == 401 or response.location.startswith("/login"), path


def test_a_viewer_changes_nothing_and_an_operator_needs_the_forms_token(state):
    path = f"/incidents/{incident_of(state)['id']}/ack"
    viewer, token = logged_in(state, "viewer")
    assert viewer.post(path, data={"csrf": token}).status_code == 403
    operator, own = logged_in(state, "operator")
    for data, headers in (
        ({}, {}),
        ({"csrf": token}, {}),
        ({"csrf": own}, {"Origin": "http://x.example"}),
    ):
        assert operator.post(path, data=data, headers=headers).status_code == 403
    assert operator.post(f"/api{path}", json={}).status_code == 403
    assert incident_of(state)["state"] == "open"
    assert operator.post(path, data={"csrf": own}).status_code == 303
    assert incident_of(state)["acknowledged_by"] == "operator"
    operator.post("/logout", data={"csrf": own})
    assert operator.get("/api/incidents").status_code == 401


def test_an_api_token_has_its_users_role_until_it_is_revoked(state):
    client, found = make_app(state).test_client(), incident_of(state)
    for role, code in ("viewer", 403), ("operator", 200):
        headers = {
            "Authorization": "Bearer " + rff("users", "token", role, "--state", state).strip()
        }
        for name in "status", "devices", "devices/TT-204", "network", "band", "journal":
            assert client.get(f"/api/{name}", headers=headers).json
        assert client.get("/api/incidents", headers=headers).json == [found]
        closing = {"json": {"verdict": "attack"}, "headers": headers}
        assert client.post(f"/api/incidents/{found['id']}/close", **closing).status_code == code
    assert client.get("/api/incidents/ffffffff", headers=headers).status_code == 404
    assert headers["Authorization"][7:].encode() not in (state / "site.db").read_bytes()
    rff("users", "revoke", "operator", "--state", state)
    assert client.get("/api/status", headers=headers).status_code == 401


def test_another_name_for_the_console_is_refused(state):
    client = make_app(state, ["gateway.example"]).test_client()
    hosts = "rebound.example", "localhost.example", "gateway.example:1", "[::1]:1"
    assert [client.get("/login", headers={"Host": h}).status_code for h in hosts] == [
        400,
        400,
        200,
        200,
    ]


def test_guessing_is_locked_out_and_a_login_leads_only_within_the_console(state):
    client = make_app(state).test_client()
    for target in "//x.example", "/\\x.example", "https://x.example", "/\t/x.example":
        data = {"name": "viewer", "password": PASSWORD}
        assert client.post("/login", query_string={"next": target}, data=data).location == "/"
    codes = [
        client.post("/login", data={"name": "operator", "password": guess}).status_code
        for guess in [*"12345", PASSWORD]
    ]
    assert codes == [401] * 5 + [429]


@needs("tshark")
def test_the_evidence_and_the_capture_can_be_downloaded(state, tmp_path):
    client, path = logged_in(state, "viewer")[0], f"/incidents/{incident_of(state)['id']}"
    zipfile.ZipFile(io.BytesIO(client.get(f"{path}/evidence.zip").data)).extractall(
        tmp_path / "got"
    )
    assert "identity_mismatch" in rff("replay", *(tmp_path / "got").iterdir())
    capture = client.get(f"{path}/frames.pcapng").data
    assert b"0x0005" in subprocess.run(["tshark", "-r-"], input=capture, capture_output=True).stdout


def test_every_page_has_an_empty_state_and_bad_input_a_message(tmp_path):
    add_users(tmp_path)
    client, token = logged_in(tmp_path, "operator")
    for path in PAGES:
        assert "The monitor is stopped" in client.get(path).text
    for path in "/report?from=soon", "/report?from=2027-02-01&to=2027-01-01", "/devices?group=x":
        assert client.get(path).status_code == 400
    for data in {"hours": "nan"}, {"hours": "x"}, {"devices": "nobody"}, {"begins": "31/31"}:
        response = client.post("/maintenance", data={"csrf": token, "reason": "r"} | data)
        assert response.status_code in (400, 404)


def test_a_fit_that_ends_after_the_operator_went_back_changes_nothing(state, monkeypatch):
    with opened(state) as database:
        monkeypatch.setattr(
            site_enrolment, "_draft", lambda *_: site_enrolment.go_back(database) or {}
        )
        site_enrolment.begin(database, True, Deed("test"))
        site_enrolment.start_fitting(database)
        site_enrolment.fit(state)
        assert site_enrolment.plan_of(database)["stage"] == "gathering"


@contextmanager
def serving(state, certificate=None):
    console = server.Console(state, "127.0.0.1:0", certificate=certificate)
    threading.Thread(target=console.serve, daemon=True).start()
    try:
        yield console.url
    finally:
        console.stop()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_clients_that_connect_and_say_nothing_hold_nobody_up(state, scheme, monkeypatch):
    monkeypatch.setattr(server, "_IDLE_S", 10 * PATIENCE_S)
    certificate = server._own_certificate(state, ["127.0.0.1"]) if scheme == "https" else None
    trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
    browse = urllib.request.build_opener(trust, urllib.request.ProxyHandler({})).open
    with serving(state, certificate) as url, ExitStack() as silent:
        address = "127.0.0.1", int(url.rpartition(":")[2])
        for _ in range(20):
            silent.enter_context(socket.create_connection(address))
        for _ in range(20):  # more than there are workers
            with socket.create_connection(address) as confused:
                confused.sendall(b"\x16\x03 neither HTTP nor TLS\r\n\r\n")
        assert b"Log in" in browse(url, timeout=PATIENCE_S).read()


@needs("ip")
@needs_namespaces
def test_any_address_but_loopback_gets_tls(state):
    script = f"""
import ssl, subprocess, threading, urllib.request
from pathlib import Path
from gnuradio.rff.console.server import Console
subprocess.run("ip link set lo up; ip address add 192.0.2.1 dev lo", shell=True, check=True)
console = Console(Path({str(state)!r}), "192.0.2.1:0")
threading.Thread(target=console.serve, daemon=True).start()
context = ssl.create_default_context(cafile="{state}/console.pem")
trust = urllib.request.HTTPSHandler(context=context)
page = urllib.request.build_opener(trust, urllib.request.ProxyHandler({{}})).open(console.url)
print(page.url, b"Log in" in page.read())
console.stop()
"""
    done = subprocess.run(
        ["unshare", "-n", MONITOR[0], "-c", script], capture_output=True, text=True
    )
    assert re.fullmatch(r"https://192.0.2.1:\d+/login\S* True\n", done.stdout), done.stderr
    assert (state / "console.pem").stat().st_mode & 0o077 == 0


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser):
    """It fails its test on any script error, alert box or request to another host."""
    page, faults = browser.new_page(viewport={"width": 820, "height": 1100}), []
    page.set_default_timeout(1000 * PATIENCE_S)
    page.on("pageerror", faults.append)
    page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
    page.on(
        "dialog", lambda d: d.accept() if d.type == "confirm" else (faults.append(d), d.dismiss())
    )
    page.on("request", lambda r: re.match("http://127.0.0.1:|data:", r.url) or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def log_in_by_keyboard(page, url):
    page.goto(url)
    page.focus("[name=name]")
    for text, key in ("operator", "Tab"), (PASSWORD, "Enter"):
        page.keyboard.type(text), page.keyboard.press(key)
    page.wait_for_selector("nav")


def wait_for_charts(page):
    page.wait_for_function("() => !document.querySelector('[data-figure]:not([data-drawn])')")


def test_every_page_draws_fits_a_tablet_and_keeps_a_tag_as_text(page, state):
    with serving(state) as url:
        log_in_by_keyboard(page, url)
        for path in *PAGES, f"/incidents/{incident_of(state)['id']}", "/devices/1229/0x0005":
            assert page.goto(url + path).ok
            wait_for_charts(page)
            assert page.evaluate("document.documentElement.scrollWidth") <= 820, path
            assert page.locator("img[src=x]").count() == 0
            assert TAG in page.inner_text("main") or path in ("/band", "/enrolment", "/maintenance")
        page.goto(f"{url}/devices")
        page.keyboard.type("/tt-2")
        page.wait_for_function("() => document.querySelectorAll('#rows tbody tr').length == 1")
    page.wait_for_selector("#offline")


def test_a_site_is_enrolled_and_an_incident_handled_without_a_reload(page, plant, tmp_path):
    state, link = tmp_path / "state", f"ipc://{tmp_path}/link"
    add_users(state)
    (tmp_path / "list.csv").write_text(
        "Tag,Nickname\n" + "".join(f"PT-10{n},{n}\n" for n in range(1, 8))
    )
    with (
        running(*MONITOR, "--listen", link, "--state", state, "--silence=999") as verifier,
        serving(state) as url,
    ):
        log_in_by_keyboard(page, f"{url}/enrolment")
        page.click("button:text('Begin')")
        page.set_input_files("[name=list]", tmp_path / "list.csv")
        page.click("button:text('Upload')")
        with running(
            *MONITOR, plant / "clean", "--paced", "--repeat", "--forward", link, "--name=a"
        ):
            page.wait_for_selector("text=8 of 8 devices have 30 bursts")
            page.click("button:text('Review')")
            page.wait_for_selector("text=not in the list")
            assert not (state / "site.onnx").exists()
            page.check("[value='1229/0x0008']")
            page.click("text=Put into effect")
            page.wait_for_url("**/devices")
            page.click("nav >> text=Site")
            page.wait_for_selector("text=Nothing needs a person")
        with running(
            *MONITOR, plant / "attack", "--paced", "--repeat", "--forward", link, "--name=a"
        ):
            page.wait_for_selector("text=Another radio uses this address: PT-105")
        page.click("text=See what happened")
        wait_for_charts(page)
        page.fill("[name=reason]", "Looking for it")
        page.click("button:text('Acknowledge')")
        page.wait_for_selector(".timeline >> text=Looking for it")
        rff("incidents", "close", incident_of(state)["id"], "--state", state)
        page.wait_for_selector("button:text('Set the verdict')")
        stop(verifier)


def test_the_demo_opens_on_an_attack_and_accuses_no_genuine_radio(page):
    with running(*RFF, "demo", "--console", stdout=subprocess.PIPE) as demo:
        while not (line := demo.stdout.readline()).startswith("open "):
            assert line, demo.stderr.read()
        page.goto(line.split()[1])
        page.wait_for_selector("text=Another radio uses this address: AT-202")
        assert "59 of 60" in page.inner_text(".tiles")
        found = page.request.get(page.url + "api/incidents").json()
        stop(demo)
    assert {(i["kind"], i["source"], i["state"]) for i in found if i["kind"] != "moved"} == {
        ("identity_mismatch", "0x0011", "open"),
        ("identity_mismatch", "0x0017", "closed"),
        ("device_silent", "0x0029", "acknowledged"),
        ("new_device", "0x003d", "open"),
    }
