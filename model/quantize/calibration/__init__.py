"""How much each rounding error would cost, measured on training rows."""
