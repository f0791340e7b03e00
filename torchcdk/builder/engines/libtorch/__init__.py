"""Ships TorchScript and AOTInductor models."""
