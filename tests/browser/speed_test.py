"""The speed figures, the charts, their tooltips and their tables."""

import functools

from selenium.webdriver import ActionChains, Keys

import reports
from browser import PageTest

TABLE = "[aria-label='Calls over time']"
SCREENS = [(1280, 720), (360, 740)]


@functools.cache
def known_figures():
    """A live report whose refusals dwarf its successes, in buckets of a sixteenth of a second."""
    content = reports.live().json
    content["runs"][0]["timeline"] = {
        "bucket_ms": 62.5, "ok": [5, 0, 2], "fail": [5000, 0, 4000], "info": [0, 0, 1],
        "p50_ms": [0, None, 0.25], "p99_ms": [3, None, 1500], "faults": {"gc-pause": [[130, 150]]}}
    return reports.redrawn("known-figures", content)


class SpeedTest(PageTest):
    def tooltip(self, canvas):
        return self.script("""const { opacity, title, body, footer } = Chart.getChart(arguments[0]).tooltip;
                              return opacity ? [...title, ...body.flatMap((each) => each.lines), ...footer] : null""",
                           canvas)

    def cells(self, table):
        return self.script("return [...arguments[0].rows].map((row) => [...row.cells].map((cell) => cell.innerText))",
                           self.one(f"{table} table"))

    def test_the_table_gives_the_rates_of_the_charts_with_their_units(self):
        self.open(known_figures(), width=360)
        self.tab_to("#run-1 details summary")
        self.press(Keys.ENTER)
        self.tab_to(TABLE)
        self.assertEqual(self.cells(TABLE), [
            ["time", "ok", "refused", "unknown", "p50 latency", "p99 latency", "faults"],
            ["0ms to 62.5ms", "80/s", "80,000/s", "0/s", "≤0.001ms", "3ms", ""],
            ["62.5ms to 125ms", "0/s", "0/s", "0/s", "–", "–", ""],
            ["125ms to 188ms", "32/s", "64,000/s", "16/s", "0.25ms", "1.5s", "gc-pause"]])
        drawn = self.script("""return [...document.querySelectorAll("#run-1 canvas")].flatMap((canvas) =>
            Chart.getChart(canvas).data.datasets.map(({ data }) => data.map(({ y }) => y)))""")
        self.assertEqual(drawn, [[80, 0, 32], [80000, 0, 64000], [0, 0, 16], [0.001, None, 0.25], [3, None, 1500]])
        self.assert_fits(360)

    def test_no_rate_lies_flat_on_the_axis_of_another(self):
        self.open(known_figures())
        for canvas in self.all("#run-1 canvas")[:3]:
            shares = self.script("""const { data, scales } = Chart.getChart(arguments[0]);
                return data.datasets.map((each) => Math.max(...each.data.map(({ y }) => y)) / scales.y.max)""", canvas)
            self.assertGreater(min(shares), 0.5)

    def test_every_tick_has_a_unit(self):
        self.open(known_figures())
        labels = self.script("""return [...document.querySelectorAll("canvas")].flatMap((canvas) =>
            Object.values(Chart.getChart(canvas).scales).flatMap(({ ticks }) => ticks.map(({ label }) => label)))""")
        self.assertGreater(len(labels), 16)
        for label in labels:
            self.assertRegex(label, r"\d(ms|s|/s)$")

    def test_the_keys_move_a_tooltip_that_has_units(self):
        self.open(known_figures(), width=360)
        ok, _, _, latency = self.all("#run-1 canvas")
        self.tab_to("#run-1 canvas")
        self.assertEqual(self.tooltip(ok), ["0ms to 62.5ms", "ok: 80/s"])
        self.press(Keys.END, Keys.RIGHT)
        self.assertEqual(self.tooltip(ok), ["125ms to 188ms", "ok: 32/s", "gc-pause"])
        self.assertEqual(self.one(".chart [role=status]").get_property("textContent"),
                         "125ms to 188ms; ok: 32/s; gc-pause")
        self.press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.RIGHT)
        self.assertIsNone(self.tooltip(ok))
        self.assertEqual(self.tooltip(latency),
                         ["125ms to 188ms", "p50 latency: 0.25ms", "p99 latency: 1.5s", "gc-pause"])
        self.assert_fits(360)

    def test_the_pointer_shows_a_tooltip_that_has_units(self):
        self.open(known_figures())
        refused = self.all("#run-1 canvas")[1]
        self.script("arguments[0].scrollIntoView({ block: 'center' })", refused)
        ActionChains(self.driver).move_to_element_with_offset(refused, 200, 0).perform()
        self.assertEqual(self.until(lambda: self.tooltip(refused)), ["125ms to 188ms", "refused: 64,000/s", "gc-pause"])

    def test_the_speed_follows_the_verdict_on_the_first_screen(self):
        for make in (reports.live, reports.open_loop):
            for width, height in SCREENS:
                with self.subTest(make.__name__, width=width):
                    self.open(make(), width=width, height=height)
                    header, row = self.one("header").rect, self.one("#speed tbody tr").rect
                    self.assertGreater(row["y"], header["y"] + header["height"])
                    self.assertLess(row["y"] + row["height"], height)
                    speed = self.one("#speed .scroll")
                    self.assertEqual(speed.get_property("scrollWidth"), speed.get_property("clientWidth"))

    def test_the_speed_is_that_of_the_report(self):
        content = reports.open_loop().json
        run = content["runs"][0]
        run["calls_per_s"] = 12345.6
        run["load"]["successes_per_s"] = 61.04
        run["load"]["open_loop"] |= {"offered_per_s": 500, "achieved_per_s": 62}
        run["load"]["operations"]["acquire"]["calls_per_s"] = 12000
        run["latency_ms"]["acquire"] |= {"p50": 0.5, "p99": 2500}
        run["notes"] = ["warning: the figures are in doubt"]
        self.open(reports.redrawn("known-speed", content))
        setting, *figures = self.cells("#speed")[1]
        self.assertEqual(figures, ["61/s", "12,346/s", "0.5ms\nacquire", "2.5s\nacquire"])
        self.assertIn("62/s of 500/s offered", setting)
        self.assertIn("the figures are in doubt", self.text("#speed"))

    def test_virtual_time_has_no_speed(self):
        self.open(reports.passing())
        self.assertEqual(self.all("#speed"), [])
