"""Misbehaving tests say in their names what a run must record."""

import re

import psutil


def wrong_outcomes(results):
    named = {
        each["id"]: re.findall(
            r"test_(passed|failed|skipped|xfailed|crashed|timeout)__", each["id"]
        )[-1]
        for each in results
    }
    return {
        each["id"]: (each["outcome"], each["message"])
        for each in results
        if each["outcome"] != named[each["id"]]
    }


def processes_with(text):
    """Those that a test of ours marked, in their variables or on their command line."""
    found = []
    for process in psutil.process_iter(["cmdline", "environ", "status"]):
        words = [*(process.info["cmdline"] or ()), *(process.info["environ"] or {}).values()]
        if text in words and process.info["status"] != psutil.STATUS_ZOMBIE:
            found.append(process)
    return found
