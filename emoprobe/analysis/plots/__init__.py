"""Figures. Each function renders a result table and returns the axes."""
