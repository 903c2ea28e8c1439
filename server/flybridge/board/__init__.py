"""What can be done on a board: tasks, agents, messages, rules, decisions and the person's queue."""
