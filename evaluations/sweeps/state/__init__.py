"""The code and values that cells start from: hashing them, copying them and sending them."""
