"""The default method: grow a network, then shrink it into a front of accuracy against cost.

The *price* is the loss that training accepts to save one LUT. The *criterion* is the loss on
validation rows. The *floor* is the part of the loss that is noise, which no fit can remove. A `net`
is a network in training, as opposed to a finished `Network`.
"""
