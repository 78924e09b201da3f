"""Daily allowances, teams and accounts."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from unittest import mock

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection

from seabench.server import entries, quota
from seabench.server.hosting.config import WEB_THREADS
from seabench.server.models import Entry
from seabench.server.refusal import Refusal
from tests.server.challenges import BOARD, STATED
from tests.server.live import until

BROKEN = ("broken.json", b"[{")


def test_three_a_day_for_a_team_across_tasks(site):
    site.load("uav-det", "uav-sot")
    ann, bob = site.person("ann"), site.person("bob")
    bob.join(ann)
    sent = [ann.send(), bob.send(board="cup/main/uav-sot"), ann.send(), bob.send()]
    assert [answer.status_code for answer in sent] == [201, 201, 201, 429]
    assert site.person("cy").send().status_code == 201
    site.age_entries()
    assert bob.left() == 3


def test_deleting_refunds_nothing_but_removes_the_files(site):
    site.load()
    ann = site.person("ann")
    scored, waiting = ann.enter(), ann.send().json()
    keys = [key for entry in Entry.objects.all() for key in entry.stored_files]
    for entry in (scored, waiting):
        assert ann.api.delete(f"/api/entries/{entry['id']}").status_code == 204
        assert ann.api.get(f"/api/entries/{entry['id']}").status_code == 404
    site.score()
    assert ann.left() == 1
    assert keys and not any(map(default_storage.exists, keys))


def test_changing_team_refunds_nothing(site):
    site.load()
    ann, bob, cy = (site.person(name) for name in ("ann", "bob", "cy"))
    bob.join(ann)
    ann.send(), ann.send()
    bob.account("leave")
    assert bob.left() == 1
    assert bob.api.get("/api/entries").json() == []
    bob.join(cy)
    assert cy.left() == 1
    cy.send()
    assert (cy.left(), ann.left()) == (0, 1)


def test_broken_uploads_are_free_up_to_their_own_cap(site):
    site.load(top="failures_per_day = 4")
    ann = site.person("ann")
    assert [ann.enter(BROKEN)["status"] for _ in range(3)] == ["rejected"] * 3
    assert ann.enter()["status"] == "scored"
    ann.enter(BROKEN)
    refused = ann.send()
    assert (refused.status_code, ann.left()) == (429, 2)
    assert "seabench check" in refused.json()["detail"]


def test_uploads_that_wait_for_verdicts_are_few_and_take_only_the_freed_places(site):
    site.load()
    ann = site.person("ann")
    ann.send(BROKEN), ann.send(), ann.send()
    good = site.simulated().entries[0]

    def send():
        with closing(connection), good.open("rb") as stream:
            stated = STATED | {"uses_metadata": False}
            try:
                return entries.submit(ann.user, site.board, {"file": File(stream)}, **stated).status
            except Refusal as refusal:
                return refusal.status

    with mock.patch.object(quota, "WAIT_SECONDS", 300), ThreadPoolExecutor(WEB_THREADS) as pool:
        sent = [pool.submit(send) for _ in range(WEB_THREADS)]
        until(lambda: sum(one.done() for one in sent) == WEB_THREADS // 2)
        assert "still being checked" in ann.text(f"/c/{BOARD}/upload/")
        until(lambda: site.score() or all(one.done() for one in sent))
    assert Counter(one.result() for one in sent) == {"queued": 1, 429: WEB_THREADS - 1}
    assert (Entry.objects.count(), ann.left()) == (4, 0)


def test_the_day_turns_at_midnight_in_the_challenges_zone(site):
    site.load(top="time_zone = 'Europe/Berlin'")
    ann = site.person("ann")
    ann.send()
    Entry.objects.update(created=datetime(2021, 3, 27, 22, 58, tzinfo=UTC))
    for hour, minute, left, day in [(22, 59, 2, 28), (23, 1, 3, 29)]:
        now = datetime(2021, 3, 27, hour, minute, tzinfo=UTC)
        with mock.patch("seabench.server.quota.timezone", now=lambda now=now: now):
            page = ann.text(f"/c/{BOARD}/upload/")
        assert f"{left} of 3 uploads left" in page
        assert f"{day} Mar 2021, 00:00 Europe/Berlin" in page


def test_organisers_refund(site):
    site.load()
    ann = site.person("ann")
    entry = ann.send().json()
    action = {"action": "refund", "_selected_action": entry["id"]}
    site.organiser().pages.post("/admin/server/entry/", action)
    site.score()
    assert ann.left() == 3


def test_phase_dates_gate_uploads(site):
    ann = site.person("ann")
    site.load(phase="opens = 2999-01-01")
    assert "opens on 1 Jan 2999" in ann.send().json()["detail"]
    assert ann.pages.get(f"/c/{BOARD}/images.json").status_code == 404
    site.load(phase="closes = 2020-01-01")
    assert "closed on 1 Jan 2020, 23:59 UTC" in ann.send().json()["detail"]
    assert site.organiser().send().status_code == 201


def test_team_names_and_invitations(site):
    ann, bob = site.person("ann"), site.person("bob")
    old = re.search(r'"invitation">(\w+)', ann.account("name", name="Terns"))[1]
    assert "already named" in bob.account("name", name="terns")
    ann.account("renew")
    assert "No team has that" in bob.account("join", invitation=old)
    assert "Members: ann, bob" in bob.join(ann)


def test_tokens_are_shown_once_and_can_be_revoked(site):
    ann = site.person("ann")
    secret = re.search(r"sb_[\w-]+", ann.account("token", label="laptop"))[0]
    assert secret not in ann.text("/me/") + str(list(ann.user.tokens.values()))

    def status():
        headers = {"Authorization": f"Bearer {secret}"}
        return site.anonymous.api.get("/api/entries", headers=headers).status_code

    number = ann.user.tokens.get(name="laptop").pk
    site.person("bob").account("revoke", token=number)
    assert status() == 200
    ann.account("revoke", token=number)
    assert status() == 401


def test_sign_in_and_sign_up_are_rate_limited(site):
    site.person("ann")
    post = site.anonymous.pages.post
    answers = [post("/accounts/login/", {"login": "ann", "password": "wrong"}) for _ in range(6)]
    assert ["Too many failed" in a.content.decode() for a in answers] == [False] * 5 + [True]
    assert [post("/accounts/signup/").status_code for _ in range(31)] == [200] * 30 + [429]
    assert post("/admin/login/").url.startswith("/accounts/login/")
