"""Families that give a sentence a code: autoencoders with a GAN, and variational autoencoders."""
