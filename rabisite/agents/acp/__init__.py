"""Any other agent that speaks the Agent Client Protocol. Only the site runs these."""
