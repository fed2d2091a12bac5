"""Run a backend's samples in a process of their own, so that a crash or a hang costs one sample."""
