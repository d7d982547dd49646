"""Reading model files without running code from them."""
