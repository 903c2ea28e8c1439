"""What has happened since the person last looked."""
