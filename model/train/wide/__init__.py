"""Networks of joint tables: each reads six bits and gives one, which is one LUT.

Inputs are compared with thresholds. Hidden tables read those bits, and votes read both. An output
is the number of its votes that are 1. Training learns the entries, and which bits a table reads.
"""
