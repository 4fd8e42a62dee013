"""One module for each way of writing a skip. `base` says what an idiom provides, and `registry` lists them."""
