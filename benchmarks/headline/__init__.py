"""The comparison with other tools, and the speed of training."""
