"""The bench of the programmable and the learning core."""
