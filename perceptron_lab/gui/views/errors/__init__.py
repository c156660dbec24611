"""The confusion matrix and the regression scatter plot."""
