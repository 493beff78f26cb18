"""A test file with a place for a fault wherever code can run. It is copied under several names."""

import atexit
import unittest

import faults

FILE = f"{__name__}.py"


def reach(*place):
    faults.reach(":".join([FILE, *place]))


reach("", "", "import")


def setUpModule():
    if FILE not in faults.used:
        faults.used.add(FILE)
        atexit.register(reach, "", "", "exit")
    reach("", "", "setup")


def tearDownModule():
    reach("", "", "teardown")


class Tests:
    @classmethod
    def setUpClass(cls):
        reach(cls.__name__, "", "setup")

    @classmethod
    def tearDownClass(cls):
        reach(cls.__name__, "", "teardown")

    def tearDown(self):
        reach(type(self).__name__, self._testMethodName, "after")

    def test_x(self):
        place = type(self).__name__, self._testMethodName
        with self.subTest():
            reach(*place, "part")
        with self.subTest():
            reach(*place, "call")

    def test_y(self):
        reach(type(self).__name__, "test_y", "part")
        reach(type(self).__name__, "test_y", "call")


class A(Tests, unittest.TestCase):
    pass


class B(Tests, unittest.TestCase):
    pass


del Tests
