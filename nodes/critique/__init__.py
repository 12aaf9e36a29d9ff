"""The critic, the refiner and the spec review."""
