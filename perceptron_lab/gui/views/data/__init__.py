"""The data set picker."""
