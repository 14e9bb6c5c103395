"""Proving that a program, with these arguments, only reads inside the project."""
