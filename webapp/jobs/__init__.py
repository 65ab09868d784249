"""Work that runs on a worker: its queue, its limits, and the events that pages follow."""
