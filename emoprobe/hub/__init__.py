"""Model directories: loading, saving, cards and uploads."""
