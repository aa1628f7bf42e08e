"""What follows a draft: accepting, applying, committing and checking it again."""
