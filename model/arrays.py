"""Names for the array types that the packages pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Always float64, but numpy's stubs often lose the precision.
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
