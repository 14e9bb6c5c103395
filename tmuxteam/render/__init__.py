"""Events as text, for panes, the dashboard and `logs`."""
