"""Families that pass the discriminator's verdict to the generator as a reward."""
