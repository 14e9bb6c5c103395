"""Every tool that a model can call, and the gate that each call passes."""
