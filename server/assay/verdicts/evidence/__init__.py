"""What the checks vouch for in each hunk of a change that has passed."""
