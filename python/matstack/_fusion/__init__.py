"""Fused functions.

A function is traced once, on stand-ins for one member's matrices, to a `Program`. The native module
runs that as one pass. Where it cannot, `replay` runs it a step at a time. Derivatives are programs
too, so they are fused and have derivatives of their own.
"""
