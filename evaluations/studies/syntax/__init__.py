"""Syntactic systematicity: predict next words within word groups, then across them."""
