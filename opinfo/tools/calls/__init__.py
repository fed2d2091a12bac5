"""Check each kernel call that some code makes, on that call's own inputs."""
