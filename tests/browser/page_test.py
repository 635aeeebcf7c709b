from selenium.webdriver import Keys

import reports
from browser import PageTest

BROKEN = "#run-1-lease-exclusion"


class ReportPageTest(PageTest):
    def test_a_pass_shows_what_held_and_what_was_done(self):
        report = reports.passing()
        self.open(report)
        self.assertIn("Pass", self.text("h1"))
        self.assertIn("No check was violated", self.text("header"))
        self.assertIn("✓ held", self.text(".matrix"))
        self.assertIn(f"ok {report.json['runs'][0]['calls']['ok']:,} ", self.text("[aria-label='Calls by outcome']"))
        self.assertIn("first trial alone, in virtual time", self.text("#run-1"))

    def test_a_queue_shows_its_counts(self):
        report = reports.counted()
        self.open(report)
        self.assertIn(f"redeliveries {report.json['runs'][0]['counts']['redeliveries']}",
                      self.text("[aria-label='Counts']"))

    def test_a_failure_tells_what_broke_and_why(self):
        report = reports.failing()
        witness = report.json["runs"][0]["checks"]["lease-exclusion"]["witness"]
        self.open(report)
        self.assertIn("Fail: 1 of 2 runs failed", self.text("h1"))
        self.assertIn("lock/get-then-del breaks lease-exclusion: " + witness["summary"], self.text("header"))
        self.assertIn("mutual-exclusion (not required)", self.text("header"))
        self.assertIn("with two valid leases", self.text(f"{BROKEN} .damage"))
        self.assertEqual(len(self.all(f"{BROKEN} .story tbody tr")), len(witness["story"]))
        self.assertIn("gc-pause", self.text(f"{BROKEN} .picture"))

        overlap = self.one(f"{BROKEN} .picture .overlap").rect
        leases = [lease.rect for lease in self.all(f"{BROKEN} .picture .lease.culprit")]
        self.assertEqual(len(leases), 2)
        self.assertAlmostEqual(overlap["x"], max(lease["x"] for lease in leases), delta=1)

    def test_a_jepsen_violation_is_drawn_by_its_processes_and_lines(self):
        self.open(reports.jepsen())
        card = "#run-1-linearizable"
        for text in ["process 0", "line 5", "read = 3", 'possible: "<img src=x>", 2']:
            self.assertIn(text, self.text(f"{card} .picture"))
        self.assertIn("cannot be explained", self.text(f"{card} .story"))

    def test_the_matrix_leads_to_a_card_each_time_it_is_clicked(self):
        self.open(reports.failing())
        for _ in range(2):
            self.assertFalse(self.one("#run-2").get_property("open"))
            self.one(".matrix a[href='#run-2']").click()
            self.until(lambda: "Faults injected" in self.text("#run-2"))
            self.one("#run-2 > summary").click()

    def test_it_works_by_keyboard(self):
        self.open(reports.failing())
        card = "#run-2-mutual-exclusion"
        self.tab_to(f".matrix a[href='{card}']")
        self.press(Keys.ENTER)
        self.until(lambda: self.driver.switch_to.active_element == self.one(f"{card} > summary"))
        self.assertIn("does not fail the run", self.text(card))
        self.tab_to(f"{card} .picture")
        self.tab_to(f"{card} button")
        self.press(Keys.ENTER)
        self.until(lambda: self.text(f"{card} [role=status]"))
        self.tab_to("#run-2 > summary")
        self.press(Keys.SPACE)
        self.until(lambda: "Calls by outcome" in self.text("#run-2"))

    def test_inconclusive_gives_its_reason(self):
        self.open(reports.inconclusive())
        self.assertIn("Inconclusive", self.text("h1"))
        self.assertIn("no call succeeded", self.text("header"))
        self.assertIn("? unknown", self.text(".matrix"))

    def test_hostile_text_stays_text(self):
        self.open(reports.hostile())
        self.open_every_card()
        self.assertEqual(self.all("main img, main script, main i, main u, td b"), [])
        self.assertEqual(len(self.all("h1")), 1)
        self.assertIn("<img src=x onerror=alert(1)>.lua", self.text(".matrix"))
        self.assertIn(reports.MARKUP + r"\x00\x1b[31m\xff", self.text("[aria-label='Calls by outcome']"))
        self.assertIn(reports.MARKUP, self.text("#run-1-verify .lead"))
        self.assertIn(r"ECHO <b>\xff</b>", self.text(f"{BROKEN} .story"))
        self.assertIn("on </script><i>", self.one(f"{BROKEN} .picture").get_property("textContent"))
        self.assertIn("<u>hostile", self.text(f"{BROKEN} .copy"))

    def test_a_live_run_has_charts_of_all_its_calls_and_its_gates(self):
        report = reports.live()
        timeline = report.json["runs"][0]["timeline"]
        self.open(report)
        self.assertIn("cannot be replayed", self.text(BROKEN))
        self.assertIn("✗ missed", self.text("[aria-label=Gates]"))
        self.assertRegex(self.text("[aria-label='The run']"), r"(?s)throughput \d.*fairness \d")
        rates = self.script("return Chart.getChart(arguments[0]).data.datasets[0].data.map((point) => point.y)",
                            self.one("#run-1 canvas"))
        self.assertAlmostEqual(sum(rates) * timeline["bucket_ms"] / 1000, sum(timeline["ok"]))
        self.one("#run-1 details summary").click()
        self.assertIn("gc-pause", self.text("[aria-label='Calls over time']"))

    def test_a_baseline_a_shard_and_an_exhaustive_search_are_told(self):
        self.open(reports.against_baseline())
        self.assertIn("lease-exclusion (known)", self.text("header"))
        self.open(reports.shard())
        self.assertIn("shard 2 of 3", self.text(".notice"))
        self.open(reports.exhaustive())
        self.assertIn("Every trial with at most 1 unusual decision", self.text("#run-1"))

    def test_every_card_of_the_whole_catalogue_opens(self):
        report = reports.catalogue()
        runs = report.json["runs"]
        witnesses = reports.witnesses_in(report.json)
        self.open(report)
        self.assertEqual(len(self.all(".matrix tbody tr")), len(runs))
        self.open_every_card()
        self.assertGreater(len(witnesses), 20)
        self.assertEqual(len(self.all(".picture .lanes")), len(witnesses))
        self.assert_no_stray_values()
        dead_links = "return [...document.links].filter((a) => !document.getElementById(a.hash.slice(1))).length"
        self.assertEqual(self.script(dead_links), 0)

    def test_a_huge_report_stays_under_five_megabytes_and_keeps_its_failure(self):
        content = reports.failing().json
        broken, sound = content["runs"]
        for check in sound["checks"].values():
            if "witness" in check:
                check["other_witnesses"] = [check["witness"]]
        content["runs"] = [sound] * 900 + [broken]
        report = reports.redrawn("huge", content)
        self.assertGreater((report.folder / "report.json").stat().st_size, 5_000_000)
        self.assertLess(report.page.stat().st_size, 5_000_000)
        self.open(report)
        self.assertIn("1 of 901 runs failed", self.text("h1"))
        self.assertIn("leaves out", self.text(".notice"))
        self.assertIn("overlap", self.text("#run-901-lease-exclusion .picture"))

    def test_a_stored_report_opens_whole(self):
        for name in ("sim", "workloads", "live", "comparison"):
            with self.subTest(name):
                report = reports.stored(name)
                self.open(report, width=360)
                self.open_every_card()
                self.assertEqual(len(self.all(".card .lead")), len(reports.witnesses_in(report.json)))
                self.assert_no_stray_values()
                self.assert_fits(360)

    def test_it_fits_a_phone_in_light_and_dark(self):
        papers = set()
        for report, scheme in [(reports.failing(), "light"), (reports.hostile(), "dark"), (reports.live(), "dark")]:
            self.open(report, width=360, scheme=scheme)
            self.open_every_card()
            self.assert_fits(360)
            papers.add(self.one("body").value_of_css_property("background-color"))
        self.assertEqual(len(papers), 2)
