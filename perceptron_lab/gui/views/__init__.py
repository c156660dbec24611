"""The views of the document. They do not import each other."""
