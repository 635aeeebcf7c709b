"""The manual's pages lead to each other, and name what the program and the repository have."""
import re

from manual import FENCE, PAGES, SPAN
from support import SOURCE, ProgramTest

LANGUAGES = {"sh", "text", "redis", "lua", "toml", "json", "yaml", "python", "js", "go", "java", "cpp", "dockerfile"}


class Pages(ProgramTest):
    def test_every_link_leads_somewhere(self) -> None:
        by_path = {page.path: page for page in PAGES.values()}
        for page in PAGES.values():
            for link in (link for link in page.links() if not link.startswith("https://")):
                with self.subTest(page=page.name, link=link):
                    file, _, anchor = link.partition("#")
                    target = (page.path.parent / file).resolve() if file else page.path
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, by_path[target].anchors())

    def test_the_readme_lists_every_page(self) -> None:
        listed = set(re.findall(r"\]\((\S+\.md)\)", PAGES["README.md"].text.partition("\n## Manual\n")[2]))
        self.assertEqual(listed, set(PAGES) - {"README.md"})

    def test_every_block_names_its_language(self) -> None:
        """Or a command in it would go untested."""
        for page in PAGES.values():
            with self.subTest(page.name):
                self.assertEqual({language for language, _ in FENCE.findall(page.text)} - LANGUAGES, set())
                self.assertEqual(re.findall(r"\n\n {4}.*", page.prose), [])

    def test_every_source_file_that_is_named_exists(self) -> None:
        for page in PAGES.values():
            for span in SPAN.findall(page.prose):
                if re.fullmatch(r"(src|tests|scripts|docs|bench|scenarios|templates|examples)/[a-z_./-]*", span):
                    with self.subTest(page=page.name, path=span):
                        self.assertTrue((SOURCE / span).exists())

    def test_every_flag_is_in_the_manual(self) -> None:
        subcommands = re.findall(r"^  ([a-z]+)  ", self.lockstep("--help").stdout, re.M)
        self.assertIn("run", subcommands)
        flags = {flag for subcommand in subcommands
                 for flag in re.findall(r"^  (--[a-z-]+)", self.lockstep(subcommand, "--help").stdout, re.M)}
        self.assertIn("--recipe", flags)
        documented = {flag for page in PAGES.values() for flag in re.findall(r"--[a-z-]+", page.text)}
        self.assertEqual(flags - documented, set())
