"""A login and a rater's link behind nginx, under a sub-path."""

import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from browser_fixtures import free_port, launched, visiting
from invented_runs import invent_run
from page_steps import (
    TIMETABLE,
    log_in,
    open_tab,
    upload,
    wait_for_predictions,
    wait_for_utterances,
)
from playwright.sync_api import expect
from rated_runs import DEMO, make_task

from sercue.annotation import ratings
from sercue.corpora import open_corpus
from sercue.ui.access import Policy

pytestmark = pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx")
# The `location` is the one in docs/hosting.md.
CONFIGURATION = """daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {
        listen 127.0.0.1:PORT;
        location /sercue/ {
            proxy_pass ADDRESS;
            proxy_http_version 1.1;
            proxy_buffering off;
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-Host $http_host;
            proxy_set_header X-Forwarded-Proto $scheme;
            client_max_body_size 201m;
        }
    }
}"""


@contextmanager
def proxied(address, folder):
    port, file = free_port(), folder / "nginx.conf"
    file.write_text(CONFIGURATION.replace("PORT", str(port)).replace("ADDRESS", address))
    with subprocess.Popen(["nginx", "-p", folder, "-c", file, "-e", "stderr"]) as nginx:
        try:
            while not (folder / "nginx.pid").exists():
                assert nginx.poll() is None
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            nginx.terminate()


def test_a_visitor_logs_in_analyses_exports_and_logs_out(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_ROOT_PATH", "/sercue")
    with (
        launched(Policy(public=True, logins=(("ann", "secret"),))) as app,
        proxied(app.local_url, tmp_path) as site,
        visiting(browser, f"{site}/sercue/", site) as page,
    ):
        log_in(page)
        upload(page, TIMETABLE)
        wait_for_predictions(page)
        view = open_tab(page, "Conversation")
        page.locator("#conversation-source input").set_input_files(TIMETABLE)
        wait_for_utterances(view, 1)
        with page.expect_download() as download:
            view.get_by_role("button", name="CSV").click()
        assert "platform" in download.value.path().read_text("utf-8").lower()

        app.app.tokens.clear()
        view.get_by_role("button", name="CSV").click()
        expect(view.locator(".notice")).to_contain_text("Your login has expired")
        page.reload()
        log_in(page)
        expect(open_tab(page, "Conversation").locator(".said")).to_have_count(1)
        page.get_by_role("link", name="Log out").click()
        expect(page.get_by_label("password")).to_be_visible()
        assert page.url.startswith(f"{site}/sercue")


@pytest.mark.usefixtures("home")
def test_a_rater_without_an_account_follows_the_owners_link(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_ROOT_PATH", "/sercue")
    task = make_task(invent_run(corpus=open_corpus(DEMO)))
    with (
        launched(Policy(public=True, logins=(("ann", "secret"),))) as app,
        proxied(app.local_url, tmp_path) as site,
    ):
        with visiting(browser, f"{site}/sercue/", site) as page:
            log_in(page)
            open_tab(page, "Rate")
            link = page.get_by_label("Link for one").get_attribute("href")
        assert link == f"{site}/sercue/rate/{task.raters[0].secret}"
        with visiting(browser, link, f"{site}/sercue/") as rater:
            rater.get_by_role("button", name="Start").click()
            expect(rater.get_by_role("button", name="Replay")).to_be_enabled()
            rater.get_by_role("button", name="angry").click()
            expect(rater.locator("header .count")).to_contain_text("· 1 of")
            expect(rater.get_by_role("status")).to_have_text("All saved")
    assert list(ratings.history(task)["label"]) == ["angry"]
