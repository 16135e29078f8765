"""Runs ansible-inventory --list on each path that is named, and saves the answer in PATH.json.

Ansible is slow to start, so its code is loaded once, and each run is a fresh fork of this process.
"""
import gc
import os
import sys

from ansible.cli.inventory import main
from ansible.plugins.loader import init_plugin_loader, inventory_loader, vars_loader

init_plugin_loader()
for plugin in ("host_list", "script", "auto", "yaml", "ini", "toml"):
    inventory_loader.get(plugin)
vars_loader.get("host_group_vars")
gc.freeze()

for path in sys.argv[1:]:
    if os.fork() == 0:
        try:
            main(["ansible-inventory", "--list", "--inventory", path, "--output", path + ".json"])
        except SystemExit as end:
            sys.stderr.flush()
            os._exit(end.code)
    if os.wait()[1] != 0:
        sys.exit("ansible-inventory failed on " + path)
