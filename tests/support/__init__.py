"""What the tests share: made-up inputs, the command, and a real host."""
