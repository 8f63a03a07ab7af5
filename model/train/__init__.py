"""The default method: grow a network, then shrink it into a front of accuracy against cost."""
