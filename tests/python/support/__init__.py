"""Helpers shared by the tests: devices, matrix generators and error measures."""
