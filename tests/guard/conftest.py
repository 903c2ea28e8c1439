from tests.support.hook_fixtures import claude, client

__all__ = ["claude", "client"]
