"""From a frame to the matrix that is clustered, and the recipe that repeats it on new rows."""
