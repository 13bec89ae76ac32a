"""The torch-free path from texts to results."""
