import json
import unittest

from jsonschema import Draft202012Validator

import reports

SCHEMA = json.loads((reports.ROOT / "reports/report.schema.json").read_text(encoding="utf-8"))


def complaints(report):
    return [f"{list(error.path)}: {error.message[:200]}" for error in Draft202012Validator(SCHEMA).iter_errors(report)]


class SchemaTest(unittest.TestCase):
    def test_the_schema_is_one(self):
        Draft202012Validator.check_schema(SCHEMA)

    def test_real_reports_fit_it(self):
        for make in reports.ALL:
            with self.subTest(make.__name__):
                self.assertEqual(complaints(make().json), [])

    def test_it_refuses_a_missing_an_unknown_and_a_mistyped_field(self):
        report = reports.failing().json
        run = report["runs"][0]
        del run["digest"]
        run["colour"] = "red"
        run["checks"]["lease-exclusion"]["witness"]["picture"]["lanes"][0]["spans"][0]["from"] = "soon"
        self.assertEqual(len(complaints(report)), 3)
