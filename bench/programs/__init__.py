"""Programs on other libraries, timed unchanged with and without `matstack.accelerate()`."""
