"""The studies of reasoning over a knowledge base."""
