"""The trained model: its file, its network, and the strategies `guided` and `beam` that use them."""
