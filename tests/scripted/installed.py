"""A test that starts from an installation of its own."""
import os
import shutil
import unittest

from support import BUILD, ProgramTest

on_debian = unittest.skipUnless(shutil.which("dpkg-query"), "the archive is built on Debian and its relatives")


def cached(name, build=BUILD):
    """The value of a variable in CMake's cache."""
    lines = (build / "CMakeCache.txt").read_text().splitlines()
    return next(line.split("=", 1)[1] for line in lines if line.startswith(name + ":"))


class InstalledTest(ProgramTest):
    def install(self, name="prefix"):
        prefix = self.folder / name
        self.assert_status(self.execute(cached("CMAKE_COMMAND"), "--install", BUILD, "--prefix", prefix,
                                        env=os.environ | {"DESTDIR": ""}, umask=0o022), 0)
        return prefix

    def pack(self, generator, pattern):
        self.assert_status(self.execute(cached("CMAKE_CPACK_COMMAND"), "--config", BUILD / "CPackConfig.cmake",
                                        "-G", generator, "-B", self.folder, umask=0o077), 0)
        package, = self.folder.glob(pattern)
        return package
