import re

import reports
from browser import PageTest

TABLE = "[aria-label=Comparison]"


class ComparisonPageTest(PageTest):
    def test_the_table_leads_from_a_broken_mark_to_its_witness(self):
        self.open(reports.comparison())
        self.assertIn("1 of 2 recipes shown to be safe", self.text("h1"))
        winner, loser = (row.text for row in self.all(f"{TABLE} tbody tr"))
        self.assertRegex(winner, r"(?s)^stock/lua 1 .*★.* to ")
        self.assertIn("✗ unsafe", loser)
        self.assertNotIn("★", loser)
        self.one(f"{TABLE} a.bad").click()
        self.until(lambda: "lockstep replay" in self.text(".card:target"))
        self.assertIn("gc-pause", self.text(".card:target .story"))

    def test_the_curves_are_the_medians_and_their_spread(self):
        report = reports.comparison()
        self.open(report)
        self.assertEqual(len(self.all(".curves canvas")), 5)
        lines = self.script("return Chart.getChart(arguments[0]).data.datasets.map(({label, data}) => [label, data])",
                            self.one(".curves canvas"))
        self.assertTrue(lines[1][0].endswith("(unsafe)"))
        speeds = [point["throughput"] for point in report.json["comparison"]["recipes"][0]["curve"]]
        self.assertEqual(lines[0][1], [{"x": x, "y": speed["median"], "min": speed["min"], "max": speed["max"]}
                                       for x, speed in zip([2, 8], speeds)])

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
        self.one(f"{TABLE} a.bad").click()
        self.until(lambda: "lockstep replay" in self.text(".card:target"))
