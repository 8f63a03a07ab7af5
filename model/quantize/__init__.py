"""From a float Network to an integer Program.

`calibration` measures how much loss each rounding error would add. `forms` chooses the logic of
each synapse, to minimise that loss plus a price for each LUT. `selection` searches for the network
and the price that meet the user's tolerance or budget. `words` fits the result to the user's ports.
"""
