"""Data, wavelets, training, the quantizer and the integer Program."""
