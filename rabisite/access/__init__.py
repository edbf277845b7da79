"""Who may reach the site: Host and Origin guards, and signing in."""
