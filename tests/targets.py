"""The architectures that the headers must compile for."""

CUDA_ARCHS = ("sm_75", "sm_80", "sm_90", "sm_100", "sm_120")
HIP_ARCHS = ("gfx90a", "gfx942", "gfx1100")
