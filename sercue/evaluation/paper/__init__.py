"""What goes into a paper: a table of scores, vector figures and a methods paragraph."""
