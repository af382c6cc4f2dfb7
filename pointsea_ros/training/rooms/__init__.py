"""Generated rooms, and depth views of them, for the scene model."""
