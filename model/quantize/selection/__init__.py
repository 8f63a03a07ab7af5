"""Which network of the front is delivered, and at what precision."""
