"""Argument parsing and printing. Commands import what they need when they run, so help is instant."""
