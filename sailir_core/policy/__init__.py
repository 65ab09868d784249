"""The classifier, its training, and the beam search that it guides."""
