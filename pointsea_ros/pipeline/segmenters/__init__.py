"""Ways to give a raw cloud its instance ids."""
