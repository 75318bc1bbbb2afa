"""What the editor shows and changes, wherever it is opened."""
