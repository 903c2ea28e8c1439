"""What the dashboard shows, worked out off the UI thread. Nothing here knows Textual."""
