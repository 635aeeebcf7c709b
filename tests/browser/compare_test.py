import re

from selenium.webdriver import ActionChains, Keys

import reports
from browser import PageTest

RANKING = "[aria-label=Ranking]"
TABLE = "[aria-label=Survival]"
BROKEN = f"{TABLE} .outcome.bad + a"


class ComparisonPageTest(PageTest):
    def cells(self, fault):
        row = next(row.text for row in self.all(f"{TABLE} tbody tr") if row.text.startswith(fault))
        return row.removeprefix(fault).strip().splitlines()

    def tooltip(self, *keys):
        """Of the first chart, as the keyboard gets it."""
        self.one(".curves canvas").send_keys(*keys)
        return self.one(".curves [role=status]").get_property("textContent")

    def test_the_headline_is_the_recommendation(self):
        self.open(reports.comparison())
        self.assertEqual(self.text("h1"), "Recommended: stock/lua, the only recipe shown to be safe.")
        self.assertIn("Recommended: stock/lua", self.driver.title)
        self.assertEqual(self.all("header.good"), [])
        winner, loser = (row.text for row in self.all(f"{RANKING} tbody tr"))
        self.assertRegex(winner, r"(?s)^stock/lua 1 .*★.* to ")
        self.assertIn("✗ unsafe", loser)
        self.assertNotIn("★", loser)

    def test_a_cell_says_what_broke_and_leads_to_its_witness_by_keyboard(self):
        self.open(reports.comparison())
        self.assertRegex("|".join(self.cells("gc-pause")),
                         r"^✓ held\|100 trials, [\d,]+ faults\|✗ breaks no-overdraft.*\|100 trials, [\d,]+ faults$")
        self.assertRegex(self.cells("load")[-1], r"^[\d,]+ calls in live, [\d,]+ refused$")
        self.script("arguments[0].focus()", self.one(TABLE))
        for _ in self.all(f"{TABLE} a"):
            ActionChains(self.driver).send_keys(Keys.TAB).perform()
            if self.driver.switch_to.active_element == self.one(BROKEN):
                break
        ActionChains(self.driver).send_keys(Keys.ENTER).perform()
        self.until(lambda: "lockstep replay" in self.text(".card:target"))
        self.assertIn("gc-pause", self.text(".card:target .story"))

    def test_a_cell_links_to_each_witness_as_the_summary_does(self):
        content = reports.comparison().json
        index = content["comparison"]["recipes"][1]["survival"]["gc-pause"]["run"]
        check = content["runs"][index]["checks"]["no-overdraft"]
        check["other_witnesses"] = [check["witness"]] * 2
        report = reports.redrawn("compared-causes", content)
        self.open(report)
        first = f"#run-{index + 1}-no-overdraft"
        links = [link.get_dom_attribute("href") for link in self.all(f"{TABLE} a[href^='{first}']")]
        self.assertEqual(links, [first, f"{first}-2", f"{first}-3"])
        for link in links:
            self.assertEqual(len(self.all(f".card{link}")), 1)
            self.assertIn(f"(report.html{link})", (report.folder / "summary.md").read_text(encoding="utf-8"))

    def test_thin_evidence_gets_no_tick(self):
        self.open(reports.comparison_by_rate())
        self.assertEqual(self.text("h1"), "No recommendation: no recipe was shown to be safe.")
        self.assertEqual(self.cells("none"), ["not shown: fewer than 100 trials, so raise --trials", "3 trials"] * 2)
        self.assertNotIn("✓", "".join(self.cells("overstay")))

    def test_latency_is_drawn_against_load_with_units_and_missed_rates(self):
        self.open(reports.comparison_by_rate())
        canvas = self.one(".curves canvas")
        axes, missed = self.script("const {options: {scales}, data} = Chart.getChart(arguments[0]);"
                                   "return [[scales.x.title.text, scales.y.title.text],"
                                   "        data.datasets[0].data.map(({missed}) => missed)]", canvas)
        self.assertEqual(axes, ["offered iterations/s", "p99 latency"])
        self.assertEqual(missed, [False, True])
        self.assertRegex(self.tooltip(Keys.ARROW_RIGHT),
                         r"^5,000 iterations/s offered; lock/set-nx \(unproven\): [\d.]+m?s; .*rate missed in 1 of 1$")
        self.assertIn("missed in 1 of 1", self.one("[aria-label=Curves]").get_property("textContent"))

    def test_a_report_of_an_earlier_release_has_a_headline_and_its_trials(self):
        stored = reports.Report(reports.ROOT / "tests/stored/runs-1/comparison").json
        self.open(reports.redrawn("earlier-comparison", stored))
        self.assertEqual(self.text("h1"), stored["comparison"]["conclusion"][0])
        self.assertEqual(self.cells("none")[:2], ["✓ held", f"{stored['runs'][0]['trials']} trials"])

    def test_the_curves_are_the_medians_and_their_spread(self):
        report = reports.comparison()
        self.open(report)
        self.assertEqual(len(self.all(".curves canvas")), 5)
        lines = self.script("return Chart.getChart(arguments[0]).data.datasets.map(({label, data}) => [label, data])",
                            self.one(".curves canvas"))
        self.assertTrue(lines[1][0].endswith("(unsafe)"))
        speeds = [point["throughput"] for point in report.json["comparison"]["recipes"][0]["curve"]]
        self.assertEqual(lines[0][1], [{"x": x, "y": speed["median"], "min": speed["min"], "max": speed["max"],
                                        "missed": False, "rate": ""}
                                       for x, speed in zip([2, 8], speeds)])
        self.assertRegex(self.tooltip(Keys.ARROW_RIGHT), r"^8 clients; stock/lua: [\d,]+ successes/s; ")

    def test_without_the_chart_library_the_curves_are_a_table(self):
        report = reports.redrawn("chartless", reports.comparison().json)
        page, removed = re.subn(r'(?s)<script>.*?</script>\n(?=<script type="module">)', "",
                                report.page.read_text(encoding="utf-8"), count=1)
        self.assertEqual(removed, 1)
        report.page.write_text(page, encoding="utf-8")
        self.open(report)
        self.assertEqual(self.all("canvas"), [])
        self.assertEqual(len([row for row in self.all("[aria-label=Curves] tbody tr") if row.is_displayed()]), 4)

    def test_text_stays_text_and_the_page_fits_a_phone(self):
        self.open(reports.comparison(), width=360, scheme="dark")
        self.open_every_card()
        self.assertEqual(self.all("main img, main script"), [])
        self.assertIn("<img src=x onerror=alert(2)>.lua", self.text(TABLE))
        self.assertLessEqual(self.script("return document.documentElement.scrollWidth"), 360)
        self.assertEqual(*(self.one(TABLE).get_property(width) for width in ("scrollWidth", "clientWidth")))
        self.assertEqual(self.cells("none")[:3], ["stock/lua", "✓ held", "100 trials"])
        self.assertIsNone(re.search(r"\b(undefined|NaN|null|Infinity)\b|\[object",
                                    self.one("main").get_property("textContent")))

    def test_marks_find_their_runs_when_others_are_left_out(self):
        content = reports.comparison().json
        filler = 4000
        content["runs"] = [content["runs"][0]] * filler + content["runs"]
        for recipe in content["comparison"]["recipes"]:
            for cell in recipe["survival"].values():
                cell["run"] += filler
        self.open(reports.redrawn("huge-comparison", content))
        self.assertRegex(self.all(".notice")[-1].text, r"leaves out .*\d runs")
        self.one(BROKEN).click()
        self.until(lambda: "lockstep replay" in self.text(".card:target"))
