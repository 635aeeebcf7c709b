"""A test that starts from an installation of its own."""
import os

from support import BUILD, ProgramTest


def cmake_tool(name):
    """The cmake or cpack that configured the build."""
    opening = {"cmake": "CMAKE_COMMAND:", "cpack": "CMAKE_CPACK_COMMAND:"}[name]
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return next(line.split("=", 1)[1] for line in lines if line.startswith(opening))


class InstalledTest(ProgramTest):
    def install(self, name="prefix"):
        prefix = self.folder / name
        self.assert_status(self.execute(cmake_tool("cmake"), "--install", BUILD, "--prefix", prefix,
                                        env=os.environ | {"DESTDIR": ""}, umask=0o022), 0)
        return prefix
