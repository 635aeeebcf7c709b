"""A violation's cards: their causes, what tolerates them, their pictures, and the commands that replay them."""

import functools
import http.server
import os
import re
import shutil
import subprocess
import threading
import unittest

from selenium.webdriver import Keys

import reports
from browser import PageTest, start_chromium

BROKEN = "#run-1-lease-exclusion"
LEASE_ENDS = [re.compile(pattern) for pattern in [
    r"[Cc]lient (\d+)'s lease ran (?:until|out at) ([\d.]+)s",
    r"^Client (\d+) .* Its lease ran until ([\d.]+)s",
    r"client (\d+) was still working on it under a \w+ that ran until ([\d.]+)s"]]


@functools.cache
def three_causes():
    content = reports.failing().json
    check = content["runs"][0]["checks"]["lease-exclusion"]
    first = check["witness"] | {"causes": [], "fix": "Compare and delete in one script. " + reports.MARKUP}
    gap = {"time": 0, "process": 0, "kind": "note", "text": "35 refused polls are left out", "omitted": 35}
    plain = {name: value for name, value in first.items() if name != "fix"}
    check["witness"] = first
    check["other_witnesses"] = [
        plain | {"summary": "The second.", "causes": ["ttl-expiry"], "tolerated_by": "ttl-expiry"},
        plain | {"summary": "The third.", "causes": ["delay", "gc-pause"],
                 "story": [first["story"][0], gap, first["story"][-1]]}]
    check |= {"violations": 9, "tolerated": 4, "tolerated_by": {"ttl-expiry": 4}, "allowed_by": "lock.toml:16"}
    return reports.redrawn("three-causes", content)


class CausesTest(PageTest):
    def test_each_witness_has_a_card_headed_by_its_cause(self):
        self.open(three_causes(), width=360)
        self.open_every_card()
        for suffix, heading in [("", "✗ violated lease-exclusion with no fault"),
                                ("-2", "! violated lease-exclusion after ttl-expiry"),
                                ("-3", "✗ violated lease-exclusion after delay and gc-pause")]:
            self.assertEqual(" ".join(each.text for each in self.all(f"{BROKEN}{suffix} > summary > *")[:3]), heading)
        self.assertEqual(self.text(f"{BROKEN}-2 .lead"), "The second.")
        self.assertIn("it followed ttl-expiry, which lock.toml:16 allows", self.text(f"{BROKEN}-2"))
        self.assertEqual([card.get_attribute("id") for card in self.all(".card")[:2]], [BROKEN[1:], BROKEN[1:] + "-3"])
        self.assert_fits(360)

    def test_the_verdict_leads_to_each_cause_that_fails_the_run(self):
        self.open(three_causes())
        self.assertIn("It happens with no fault, after delay and gc-pause.", self.text("header"))
        self.tab_to(f"header a[href='{BROKEN}-3']")
        self.press(Keys.ENTER)
        self.until(lambda: self.driver.switch_to.active_element == self.one(f"{BROKEN}-3 > summary"))

    def test_a_fix_is_shown_as_text_and_omitted_lines_as_a_gap(self):
        self.open(three_causes(), width=360)
        self.assertEqual([fix.text for fix in self.all(f"{BROKEN} .fix, {BROKEN}-3 .fix")],
                         ["Usual fix: Compare and delete in one script. " + reports.MARKUP])
        self.assertEqual(self.text(f"{BROKEN}-3 .story tbody tr:nth-child(2).gap"), "⋮ 35 refused polls are left out")

    def test_wherever_it_says_tolerated_it_names_the_fault(self):
        report = reports.tolerating()
        count = report.json["runs"][0]["checks"]["lease-exclusion"]["tolerated"]
        self.open(report)
        self.open_every_card()
        for place in ("header", ".matrix", f"{BROKEN} > summary", "[aria-label=Checks]"):
            self.assertIn("tolerated after ttl-expiry", self.text(place))
        for place in (f"{BROKEN} .damage", "[aria-label=Checks]"):
            self.assertIn(f"ttl-expiry ({count})", self.text(place))

    def test_a_stall_is_named_and_no_line_of_the_scenario_is_blamed_for_it(self):
        content = reports.tolerating().json
        check = content["runs"][0]["checks"]["lease-exclusion"]
        check |= {"tolerated_by": {"stall": check["tolerated"]}, "allowed_by": "lock.toml:16"}
        check["witness"]["tolerated_by"] = "stall"
        self.open(reports.redrawn("stalled", content))
        self.open_every_card()
        self.assertIn("lease-exclusion (tolerated after a machine stall)", self.text("header"))
        self.assertIn("does not fail the run: the machine stalled", self.text(BROKEN))
        self.assertNotIn("lock.toml", self.text(BROKEN))

    def test_an_older_report_admits_that_it_cannot_name_the_fault(self):
        content = reports.tolerating().json
        check = content["runs"][0]["checks"]["lease-exclusion"]
        del check["tolerated_by"], check["witness"]["tolerated_by"]
        self.open(reports.redrawn("unnamed", content))
        self.open_every_card()
        self.assertIn("lease-exclusion (tolerated)", self.text("header"))
        self.assertIn("this report does not say which", self.text(BROKEN))


class LeaseBarsTest(unittest.TestCase):
    def test_no_bar_ends_before_the_summary_says_that_its_lease_did(self):
        tried = set()
        for make in (reports.catalogue, reports.failing, reports.tolerating, reports.live, reports.never_extended,
                     reports.claimed_twice, reports.started_twice):
            for witness in reports.witnesses_in(make().json):
                lanes = {lane["process"]: lane["spans"] for lane in witness["picture"]["lanes"]}
                for pattern in LEASE_ENDS:
                    for client, end in pattern.findall(witness["summary"]):
                        ends = [span["to"] for span in lanes[int(client)] if "lease" in span["label"].split()]
                        # The summary rounds to milliseconds.
                        self.assertGreaterEqual(max(ends, default=0) / 1e9, float(end) - 0.000501, witness["summary"])
                        tried.add(pattern)
        self.assertEqual(tried, set(LEASE_ENDS))


class PictureTest(PageTest):
    def test_the_keys_reach_a_lease_that_is_drawn_to_its_promised_end(self):
        self.open(reports.failing(), width=360)
        client, end = LEASE_ENDS[0].search(self.text(f"{BROKEN} .lead")).groups()
        self.tab_to(f"{BROKEN} .picture")
        told = []
        for _ in self.all(f"{BROKEN} .picture .bar"):
            self.press(Keys.RIGHT)
            told.append(self.text(f"{BROKEN} .readout"))
        self.assertEqual(told, [bar.get_attribute("title") for bar in self.all(f"{BROKEN} .picture .bar")])
        self.assertRegex("\n".join(told),
                         rf"client {client}: lease until {end}s, from [\d.]+s to {end}s \([\d.]+s\), let go at [\d.]+s")
        lease = self.one(f"{BROKEN} .lease[title^='client {client}: lease until {end}s']").rect
        hold = self.one(f"{BROKEN} .hold.culprit[title^='client {client}:']").rect
        self.assertGreater(lease["x"] + lease["width"], hold["x"] + hold["width"])
        self.assert_fits(360)

    def test_a_refusal_does_not_look_like_a_failure(self):
        self.open(reports.hostile())
        self.open_every_card()
        pictures = "\n".join(picture.get_property("textContent") for picture in self.all(".picture"))
        self.assertIn(" refused", pictures)
        self.assertNotRegex(pictures, "✗|fail")


def in_shell(command, folder):
    environment = os.environ | {"PATH": f"{reports.ROOT / 'build/bin'}:{os.environ['PATH']}"}
    return subprocess.run(["sh", "-c", command], cwd=folder, env=environment, capture_output=True, text=True,
                          timeout=600, check=False)


class ReplayCommandTest(PageTest):
    def test_it_works_from_anywhere_once_the_folder_has_moved(self):
        recipe = reports.written("mine.lua", (reports.ROOT / "lua/lock/plain-set.lua").read_text(encoding="utf-8"))
        made = reports.run("made-in-ci", reports.lock_scenario("mine", "./mine.lua"), status=1)
        recipe.unlink()
        moved = reports.Report(reports.SCRATCH / "My Downloads" / "-it's \"100%\" #2? $(exit 9) `é` \\ (1)")
        moved.folder.parent.mkdir()
        shutil.move(made.folder, moved.folder)
        self.open(moved)
        self.driver.execute_cdp_cmd("Browser.grantPermissions",
                                    {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]})
        self.one(f"{BROKEN} button").click()
        self.until(lambda: self.text(f"{BROKEN} [role=status]") == "Copied.")
        replayed = in_shell(self.script("return navigator.clipboard.readText()"), "/")
        self.assertEqual(replayed.returncode, 1, replayed.stderr)
        self.assertIn(self.text(f"{BROKEN} .lead"), replayed.stdout)

    def test_the_name_of_a_replay_file_stays_one_word(self):
        content = reports.failing().json
        content["runs"][0]["checks"]["lease-exclusion"]["witness"]["replay"] = "a'; b $&\n\x1b"
        report = reports.redrawn("odd-replay", content)
        self.open(report)
        words = self.text(f"{BROKEN} .copy code").removeprefix("lockstep replay")
        self.assertEqual(in_shell(f"printf '[%s]' {words}", "/").stdout, rf"[{report.folder}/a'; b $&\x0a\x1b]")


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class ServedPageTest(unittest.TestCase):
    def test_its_replay_command_works_in_the_downloaded_folder(self):
        report = reports.failing()
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0),
                                                 functools.partial(QuietFiles, directory=report.folder))
        self.addCleanup(server.server_close)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        driver = start_chromium()
        self.addCleanup(driver.quit)
        driver.get(f"http://127.0.0.1:{server.server_port}/report.html")
        command = driver.execute_script(f"return document.querySelector('{BROKEN} .copy code').textContent")
        replayed = in_shell(command, shutil.copytree(report.folder, reports.SCRATCH / "artifact (2)"))
        self.assertEqual(replayed.returncode, 1, replayed.stderr)
        self.assertIn("lease-exclusion recurs", replayed.stdout)
