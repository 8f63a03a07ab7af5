"""Second-order training, for data with so little noise that Adam stalls above it."""
