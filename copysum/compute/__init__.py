"""The device, the precision, and fast matrix products."""
