"""The public functions, one topic a file. Each imports the compiled core when first called."""
