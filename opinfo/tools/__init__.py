"""What the commands other than `run` are made of."""
