"""A task's status, owner, edges and gates. Other actions call these steps inside their own transaction."""
