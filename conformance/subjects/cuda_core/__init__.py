"""NVIDIA's cuda.core as a subject."""

LIBRARY = "cuda.core"
REQUIREMENT = "cuda-core cuda-bindings"
