"""Rooms cannot see each other's headers, so the compiler misses two types of one name, and the linker mixes them."""
import re
import unittest
from collections import defaultdict

from support import SOURCE

DEFINITION = re.compile(r"(?:struct|class|union|enum(?: class)?) (?:\[\[\w+\]\] )?(\w+)\b(?!::)[^;]*\{")


def exported_types(file):
    namespaces = []
    for line in file.read_text().splitlines():
        if opened := re.fullmatch(r"namespace ([\w:]*) ?\{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif all(namespaces) and (defined := DEFINITION.match(line)):
            yield "::".join([*namespaces, defined[1]])


class TypeNames(unittest.TestCase):
    def test_no_two_files_define_a_type_of_one_name(self):
        homes = defaultdict(set)
        for file in (SOURCE / "src").rglob("*.[ch]pp"):
            for name in exported_types(file):
                homes[name].add(str(file.relative_to(SOURCE)))
        self.assertEqual(homes["lockstep::InputError"], {"src/base/errors.hpp"})
        self.assertEqual({name: files for name, files in homes.items() if len(files) > 1}, {})
