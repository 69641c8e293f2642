"""Compiling, vectors, threads, memory and progress: what every algorithm runs on."""
