"""Adapters between the agent's conversation and each provider's wire format."""
