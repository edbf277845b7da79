"""What a model sees of Rabi: tools, modes, hooks, plan context and skills."""
