"""What reaches an agent or the person: messages, notices and alerts."""
