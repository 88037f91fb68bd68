"""Programs that a local run starts, perhaps on another Python. They import nothing of specc's."""
