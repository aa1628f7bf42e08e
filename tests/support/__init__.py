"""What the tests share: fake editors, a fake endpoint and small projects."""
