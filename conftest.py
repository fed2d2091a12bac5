pytest_plugins = ["opinfo.plugin"]
