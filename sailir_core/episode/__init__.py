"""Lowering one integral: actions, exact search, and plans compiled for replay."""
