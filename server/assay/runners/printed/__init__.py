"""Reading what runners print. Each module reads one runner's stretch of the output."""
