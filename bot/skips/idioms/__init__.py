"""Finding skips: one module for each way in which projects write them."""
