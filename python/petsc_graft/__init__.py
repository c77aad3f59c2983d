"""Runs petsc4py's solves on the GPU.

import petsc_graft

petsc_graft.enable()
...  # create solvers, and solve
petsc_graft.report()
"""

from ._arrays import DeviceArray, device_array, placed_array
from ._enable import enable
from ._report import Report, report

__all__ = ["DeviceArray", "Report", "device_array", "enable", "placed_array", "report"]
