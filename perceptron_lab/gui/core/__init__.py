"""The document, undo, commands, dialogs and the view base class."""
