"""Second-order training, for signals and tables with so little noise that descent stalls first."""
