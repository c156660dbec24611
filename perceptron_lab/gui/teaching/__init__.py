"""Writing, submitting and grading exercises."""
