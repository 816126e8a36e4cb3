"""What training needs, imported once by the process that training runs are forked from."""

import pyarrow.compute
import pyarrow.csv
import scipy.linalg
import scipy.ndimage
import scipy.optimize
import scipy.special

import eigenwatch.monitoring.training.isolation

__all__ = ["eigenwatch", "pyarrow", "scipy"]
