"""See, approve and steer the plan that each coding-agent session is on."""

__version__ = "0.1.0"
