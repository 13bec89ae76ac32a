"""Table input and output, and labelled corpora."""
