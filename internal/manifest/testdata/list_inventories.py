"""Runs ansible-inventory --list on each path that is named, and saves the answer in PATH.json.

Ansible is slow to import, so it is imported once, and each run is a fresh fork of this process.
"""
import os
import sys

from ansible.cli.inventory import main

for path in sys.argv[1:]:
    if os.fork() == 0:
        main(["ansible-inventory", "--list", "--inventory", path, "--output", path + ".json"])
    if os.wait()[1] != 0:
        sys.exit("ansible-inventory failed on " + path)
