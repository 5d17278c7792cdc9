"""The `recovery` study: how many words can be recovered from their sum."""
