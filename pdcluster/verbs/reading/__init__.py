"""What verbs share: reading their frame, labels and options, and typing their results."""
