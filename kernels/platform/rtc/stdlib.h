// Empty, for cuda.h, which asks for it.
