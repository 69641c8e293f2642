"""The algorithms that give R's result from the same centres."""
